package storage

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWhichRoomAMemberTakes(t *testing.T) {
	const pool = 1000
	small := Shape{Bytes: 100, MilliCPU: 1000}
	large := Shape{Bytes: 400, MilliCPU: 1000}
	room := func(bytes, cpus int64) Shape { return Shape{Bytes: bytes, MilliCPU: 1000 * cpus} }
	for name, test := range map[string]struct {
		others        []Shape
		fill          float64
		better, worse Shape
	}{
		"the remainder, and not the large hole":  {others: []Shape{large}, fill: 0.8, better: room(100, 8), worse: room(400, 8)},
		"the node that keeps its large hole":     {others: []Shape{large}, fill: 0.8, better: room(500, 8), worse: room(400, 8)},
		"not the last CPU beside a large hole":   {others: []Shape{large}, fill: 0.8, better: room(500, 2), worse: room(500, 1)},
		"the emptier, if all members are alike":  {fill: 0.8, better: room(400, 8), worse: room(200, 8)},
		"the emptier, while the class is roomy":  {others: []Shape{large}, fill: roomyFill, better: room(800, 8), worse: room(100, 8)},
		"a pod without such a volume is ignored": {others: []Shape{{MilliCPU: 1}}, fill: 0.8, better: room(400, 8), worse: room(200, 8)},
	} {
		packing := NewPacking(small, test.others, test.fill, 0)
		better, worse := packing.Cost(test.better, pool, Fill{}), packing.Cost(test.worse, pool, Fill{})
		if better >= worse {
			t.Errorf("%s: %v costs %.3f, and %v only %.3f", name, test.better, better, test.worse, worse)
		}
	}
}

func TestOfTwoEqualRoomsAMemberTakesThatOnTheIdlerNode(t *testing.T) {
	room := Shape{Bytes: 500}
	packing := NewPacking(Shape{Bytes: 100}, nil, 0.5, 0.4)
	idle := packing.Cost(room, 1000, Fill{Taken: 0.2, Added: 0.1})
	busy := packing.Cost(room, 1000, Fill{Taken: 0.6, Added: 0.1})
	if idle >= busy {
		t.Errorf("the idle node costs %v, and the busy one %v", idle, busy)
	}
}

func TestHolesAreAsManyAsFitOneByOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		room := Shape{Bytes: random.Int64N(60) - 10, MilliCPU: random.Int64N(60), Memory: random.Int64N(60)}
		member := Shape{Bytes: 1 + random.Int64N(9), MilliCPU: random.Int64N(9), Memory: random.Int64N(9)}
		var want int64
		for left := room.Less(member); min(left.Bytes, left.MilliCPU, left.Memory) >= 0; left = left.Less(member) {
			want++
		}
		if got := room.holes(member); got != want {
			t.Fatalf("%v has %d holes for %v, want %d", room, got, member, want)
		}
	}
}

func TestOfManyShapesAFewStandForAllAndTheLargestIsAmongThem(t *testing.T) {
	var shapes []Shape
	for bytes := range int64(500) {
		shapes = append(shapes, Shape{Bytes: bytes}, Shape{Bytes: bytes})
	}
	got := typical(shapes)
	if len(got) != mostShapes || !slices.Contains(got, Shape{Bytes: 499}) || got[0].Bytes > 499/mostShapes+1 {
		t.Errorf("got %v, want %d shapes from the whole range", got, mostShapes)
	}
}
