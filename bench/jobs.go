package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// A peer is another tool that is installed.
type peer struct{ name, version string }

func (p peer) reference() bool { return strings.HasPrefix(p.version, "jq-1.8") }

func findPeers(ctx context.Context) []peer {
	var peers []peer
	for _, name := range []string{"jq", "gojq", "jaq", "duckdb"} {
		if out, err := exec.CommandContext(ctx, name, "--version").Output(); err == nil {
			version, _, _ := strings.Cut(strings.TrimSpace(string(out)), " (")
			if !strings.HasPrefix(version, name) {
				version = name + " " + version
			}
			peers = append(peers, peer{name, version})
		}
	}
	return peers
}

// A result is one workload's times.
type result struct {
	name    string
	weir    cost
	oneCore time.Duration // 0 if not measured
	peers   map[string]time.Duration
}

func (l *lab) jobs(ctx context.Context) error {
	chosen, err := chooseWorkloads(l.only)
	if err != nil {
		return err
	}
	peers := findPeers(ctx)
	var versions []string
	head := fmt.Sprintf("%-13s%9s%8s%9s%9s", "", "weir", "MB/s", "memory", "1 core")
	for _, p := range peers {
		versions = append(versions, p.version)
		head += fmt.Sprintf("%17s", p.name)
	}
	if len(peers) == 0 {
		fmt.Fprintf(l.out, "%d MB each. None of jq, gojq, jaq and duckdb is installed, so outputs are not compared.\n", l.mb)
	} else {
		fmt.Fprintf(l.out, "%d MB each, best wall time, and how many times weir's that is. Against %s.\n", l.mb, strings.Join(versions, ", "))
	}
	fmt.Fprintln(l.out, head)

	for _, w := range chosen {
		r, err := l.raceWorkload(ctx, w, peers)
		if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		fmt.Fprintln(l.out, r.row(l.mb, peers))
	}
	return nil
}

func (r result) row(mb int, peers []peer) string {
	row := fmt.Sprintf("%-13s%9s%8.0f%9s%9s", r.name, seconds(r.weir.wall), float64(mb)/r.weir.wall.Seconds(), r.weir.memory(), seconds(r.oneCore))
	for _, p := range peers {
		if d, ok := r.peers[p.name]; ok {
			row += fmt.Sprintf("%10s%6.1fx", seconds(d), ratio(d, r.weir.wall))
		} else {
			row += fmt.Sprintf("%17s", "-")
		}
	}
	return row
}

func seconds(d time.Duration) string {
	if d == 0 {
		return "-"
	}
	return fmt.Sprintf("%.3f s", d.Seconds())
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

// raceWorkload times weir and each peer on one workload, and fails if their outputs disagree.
func (l *lab) raceWorkload(ctx context.Context, w workload, peers []peer) (result, error) {
	r := result{name: w.name, peers: map[string]time.Duration{}}
	data, err := l.dataset(w.data)
	if err != nil {
		return r, err
	}
	command := w.weirCommand(l.weir, data)
	var ours outcome
	r.weir, ours, err = l.timeChecked(ctx, command, w.gzipOut)
	if err != nil {
		return r, err
	}
	if confine := oneCore(); confine != nil {
		c, alone, err := l.timeChecked(ctx, append(confine, command...), w.gzipOut)
		if err != nil {
			return r, err
		}
		if alone != ours {
			return r, errors.New("weir printed something else on one core")
		}
		r.oneCore = c.wall
	}
	for _, p := range peers {
		command := w.peerCommand(p.name, data)
		if command == nil {
			continue
		}
		c, theirs, err := l.timeChecked(ctx, command, w.gzipOut)
		if err != nil {
			return r, err
		}
		if err := p.agree(w, ours, theirs); err != nil {
			return r, err
		}
		r.peers[p.name] = c.wall
	}
	return r, nil
}

// timeChecked runs a command once to see what it prints and, unless it is so slow that noise
// hardly matters, several times more.
func (l *lab) timeChecked(ctx context.Context, argv []string, zipped bool) (cost, outcome, error) {
	path := l.path("output")
	c, err := timeInto(ctx, path, argv)
	if err != nil {
		return c, outcome{}, err
	}
	if c.wall < time.Second && l.runs > 1 {
		again, err := bestOf(ctx, l.runs-1, argv)
		if err != nil {
			return c, outcome{}, err
		}
		c = c.better(again)
	}
	o, err := readOutcome(path, zipped)
	return c, o, err
}
