package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/view"
)

// A protocol says what a program must understand to read a table, and to write it. The last version of
// each stands for a list of features.
type protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

const (
	readerFeaturesVersion = 3
	writerFeaturesVersion = 7
)

// readerFeatures are those that weir can read. A table may list variants and have no such column, so
// it is the column that is refused.
var readerFeatures = [...]string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck",
	"typeWidening", "typeWidening-preview", "variantType", "variantType-preview",
}

// writerFeatures are those that weir honours, besides the readerFeatures. Most of them only allow a
// table to have some rule, and checkWritable looks for the rule itself.
var writerFeatures = [...]string{
	"appendOnly", "invariants", "checkConstraints", "generatedColumns", "identityColumns", "changeDataFeed",
}

func (p *protocol) checkReadable() error {
	if p.MinReaderVersion < 1 || p.MinReaderVersion > readerFeaturesVersion {
		return fmt.Errorf("it is a Delta table for readers of version %d, and weir reads up to version %d", p.MinReaderVersion, readerFeaturesVersion)
	}
	for _, feature := range p.ReaderFeatures {
		if !slices.Contains(readerFeatures[:], feature) {
			return fmt.Errorf("it is a Delta table with the feature %q, which weir cannot read", feature)
		}
	}
	return nil
}

// mapsColumns reports whether readers must obey the table's setting for column mapping.
func (p *protocol) mapsColumns() bool {
	return p.MinReaderVersion == 2 || p.hasReaderFeature("columnMapping")
}

func (p *protocol) hasReaderFeature(feature string) bool {
	return slices.Contains(p.ReaderFeatures, feature)
}

func refuse(format string, args ...any) error {
	return fault.Usagef("weir cannot write this Delta table, since it has "+format, args...)
}

// checkFeatures refuses a table whose protocol asks more of a writer than weir knows.
func (s *Snapshot) checkFeatures() error {
	if s.protocol.MinWriterVersion > writerFeaturesVersion {
		return refuse("a protocol for writers of version %d", s.protocol.MinWriterVersion)
	}
	for _, feature := range s.protocol.WriterFeatures {
		if !slices.Contains(writerFeatures[:], feature) && !slices.Contains(readerFeatures[:], feature) {
			return refuse("the feature %q", feature)
		}
	}
	return nil
}

// checkWritable refuses a table that has a rule which weir would break by adding files, or with removal
// by removing rows.
func (s *Snapshot) checkWritable(removal bool) error {
	if err := s.checkFeatures(); err != nil {
		return err
	}
	for key, setting := range s.metadata.Configuration {
		if name, found := strings.CutPrefix(key, "delta.constraints."); found {
			return refuse("the constraint %q (%s)", name, setting)
		}
	}
	if s.schema.mapped {
		return refuse("the feature %q", "columnMapping")
	}
	if s.schema.root.has(view.Void) {
		return refuse("a column of the type %s", view.Void)
	}
	for f := range s.schema.root.allFields() {
		for key := range f.Metadata {
			switch {
			case key == "delta.invariants":
				return refuse("an invariant on the column %q", f.Name)
			case key == "delta.generationExpression", strings.HasPrefix(key, "delta.identity."):
				return refuse("the generated column %q", f.Name)
			case key == "__CHAR_VARCHAR_TYPE_STRING":
				return refuse("a limit on the length of the column %q", f.Name)
			}
		}
	}
	for _, key := range []string{"delta.appendOnly", "delta.enableChangeDataFeed"} {
		if removal && strings.EqualFold(s.metadata.Configuration[key], "true") {
			return fault.Usagef("weir cannot remove rows from this Delta table, since it has set %s", key)
		}
	}
	return nil
}

// withFeature returns a protocol that has a feature for readers and writers, and all that p has.
func (p *protocol) withFeature(feature string) *protocol {
	if p.hasReaderFeature(feature) {
		return p
	}
	// What each older version stands for, beyond the one before it.
	implied := [][]string{2: {"appendOnly", "invariants"}, 3: {"checkConstraints"}, 4: {"changeDataFeed", "generatedColumns"}, 5: {"columnMapping"}, 6: {"identityColumns"}}
	readers, writers := slices.Clone(p.ReaderFeatures), slices.Clone(p.WriterFeatures)
	if p.MinWriterVersion < writerFeaturesVersion {
		writers = slices.Concat(implied[:max(p.MinWriterVersion, 0)+1]...)
	}
	if p.MinReaderVersion < readerFeaturesVersion && slices.Contains(writers, "columnMapping") {
		readers = []string{"columnMapping"}
	}
	return &protocol{readerFeaturesVersion, writerFeaturesVersion, append(readers, feature), append(writers, feature)}
}
