package job

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weir-streams/weir/internal/column"
	"github.com/weir-streams/weir/internal/fault"
	"github.com/weir-streams/weir/internal/format"
	"github.com/weir-streams/weir/internal/option"
	"github.com/weir-streams/weir/internal/shape"
)

// givenTypes returns the types that the columns of an output are to have.
func (d *Definition) givenTypes(t target) (given []shape.Given, _ error) {
	if t.role != roleMain || len(d.OutTypes) == 0 {
		return nil, nil
	}
	if t.format != format.NameParquet {
		return nil, fault.Usagef("%v sets the type of a Parquet column, and the main output is not Parquet", option.OutTypes)
	}
	for _, name := range slices.Sorted(maps.Keys(d.OutTypes)) {
		path, pathErr := shape.ParsePath(name)
		asked, typeErr := column.Parse(d.OutTypes[name])
		if err := cmp.Or(pathErr, typeErr); err != nil {
			return nil, fault.Usagef("%v: %v", option.OutTypes, err)
		}
		for _, other := range given {
			if shared := min(len(path), len(other.Path)); slices.Equal(path[:shared], other.Path[:shared]) {
				return nil, fault.Usagef("%v gives a type to both %s and %s", option.OutTypes, other.Path, path)
			}
		}
		given = append(given, shape.Given{Path: path, Type: asked})
	}
	return given, nil
}
