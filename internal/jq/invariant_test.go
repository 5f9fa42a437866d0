package jq_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weir-streams/weir/internal/jq"
	"github.com/weir-streams/weir/internal/jq/value"
)

func compileWithUsers(t *testing.T, program string, count int) *jq.Program {
	t.Helper()
	users := make([]string, count)
	for i := range users {
		users[i] = fmt.Sprintf(`{"id":"u%d","n":%d}`, i, i)
	}
	table, err := value.Parse([]byte("[" + strings.Join(users, ",") + "]"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := jq.Compile(program, jq.Options{Named: []value.Member{{Key: "users", Value: table}}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// runOnce returns the outputs of a new Machine for one record.
func runOnce(ctx context.Context, p *jq.Program, record value.Value) (string, error) {
	var out []byte
	err := p.NewMachine(ctx, jq.Host{Emit: func(v value.Value) error {
		out = value.AppendJSON(out, v)
		return nil
	}}).Run(record)
	return string(out), err
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestInvariantsAreEvaluatedOnce(t *testing.T) {
	record := rawRecords(t, []string{`{"user":"u7"}`})[0]
	for _, program := range []string{
		`INDEX($users[]; .id) as $i | $i[.user].n`,
		`INDEX($users[]; .id)[.user].n`,
		`.user as $u | $users | INDEX(.id) | .[$u].n`,
		`.user as $u | $users | map({key: .id, value: .n}) | from_entries[$u]`,
		`(reduce $users[] as $u ({}; .[$u.id] = $u))[.user].n`,
		`[$users[] | select(.n > 1)] as $some | INDEX($some[]; .id)[.user].n`,
		`def table: INDEX($users[]; .id); table[.user].n`,
		`def by(rows; key): reduce rows as $r ({}; .[$r | key] = $r); by($users[]; .id)[.user].n`,
		`def find($k): INDEX($users[]; .id)[$k]; find(.user).n`,
		`def find($rows; $k): INDEX($rows[]; .id)[$k]; find($users; .none // "") // find($users; .user).n`,
		`def find(rows; $k): INDEX(rows[]; .id)[$k]; find($users; .user).n`,
		`JOIN(INDEX($users[]; .id); .; .user; .[1].n)`,
		`.user |= INDEX($users[]; .id)[.].n | .user`,
		`if .user then try ($users | map(.n) | error) catch .[7] end`,
	} {
		p := compileWithUsers(t, program, 20000)
		run := func() {
			if got, err := runOnce(t.Context(), p, record); got != "7" || err != nil {
				t.Errorf("%s: got %s, %v", program, got, err)
			}
		}
		if first, second := allocatedBy(run), allocatedBy(run); second > first/10 {
			t.Errorf("%s: one machine allocated %d bytes, and the next %d", program, first, second)
		}
	}
}

// Under the race detector, this shows any write to a shared result.
func TestInvariantsAreSharedSafely(t *testing.T) {
	const program = `. as $n | (INDEX($users[]; .id) | del(.u1) | .u2.n += 1 | .text = "x" * 2000 + "a" + "b") as $t
		| [$t["u\($n)", "u2", "u3", "u4", "u5", "u6"].n, ($t.text + "\($n)")[-3:], ($t | .u2.n = $n | [.u2.n, length]), $t.u2.n]`
	p := compileWithUsers(t, program, 100)
	var machines sync.WaitGroup
	for n := range int64(8) {
		machines.Go(func() {
			want := fmt.Sprintf(`[%d,3,3,4,5,6,"b%[1]d",[%[1]d,100],3]`, n+10)
			if got, err := runOnce(t.Context(), p, value.Int(n+10)); got != want || err != nil {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		})
	}
	machines.Wait()
}

func TestInvariantIsNotSpoiledByCancellation(t *testing.T) {
	p := compileWithUsers(t, `. + ([range(200000)] | length)`, 0)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := runOnce(ctx, p, value.Int(1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
	if got, err := runOnce(t.Context(), p, value.Int(1)); got != "200001" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatVariesIsNotShared(t *testing.T) {
	for program, want := range map[string]string{
		`if . == 9 then last(repeat(1)) else . end`:                        `> 1 > 2`,
		`def f($k): [$k, 0]; f(.), f(5)`:                                   `> [1,0] > [5,0] > [2,0] > [5,0]`,
		`def f(g): [g]; f(.), f(5), (5 | f(.))`:                            `> [1] > [5] > [5] > [2] > [5] > [5]`,
		`def f($k): [$k, 0]; f(4), f(5)`:                                   `> [4,0] > [5,0] > [4,0] > [5,0]`,
		`def f($k): [$k, 0]; f(4, 5)`:                                      `> [4,0] > [5,0] > [4,0] > [5,0]`,
		`def f($k): [$k, 0]; (4 | f(.)), (5 | f(.))`:                       `> [4,0] > [5,0] > [4,0] > [5,0]`,
		`def f($k): [$k], (select($k < 1) | f($k + 1)); f(0)`:              `> [0] > [1] > [0] > [1]`,
		`def f(g): 0 | [g]; . as $n | f($n)`:                               `> [1] > [2]`,
		`. as $n | def f: [$n]; def g: 0 | f; g`:                           `> [1] > [2]`,
		`. as $n | def f: if . > 0 then [0 | f] else $n end; 1 | f`:        `> [1] > [2]`,
		`[(3, 4) as $x | [$x]] + [.]`:                                      `> [[3],[4],1] > [[3],[4],2]`,
		`[., 5] as [$x, $x] | [$x]`:                                        `> [1] > [2]`,
		`. as $n | [7] as [$x] ?// $y | [$x] | if .[0] then error($n) end`: `> [null] > [null]`,
		`[input_line_number]`:                                              `> [1] > [2]`,
		`label $out | [1, break $out], 2`:                                  ``,
		`. as $n | reduce range(2) as $i ([range(2)]; .[$i] += $n)`:        `> [1,2] > [2,3]`,
		`[reduce (1, 2) as $i (0; . + $i), foreach 1 as $i (.; . + 1)]`:    `> [3,2] > [3,3]`,
		`reduce range(40) as $i (0; [., .]) as $x | . + ($x | length)`:     `> 3 > 4`,
	} {
		if got := strings.Join(evaluate(t.Context(), program, rawRecords(t, []string{"1", "2"})), " "); got != want {
			t.Errorf("%s\n got %s\nwant %s", program, got, want)
		}
	}
}
