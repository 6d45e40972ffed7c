// Package allowance owns how much room a namespace may keep for members that have not arrived: they have no pod, or none
// that can be scheduled. Declaring such a member costs a tenant nothing, so two bounds apply even where no quota does:
//
//   - A group that lacks more than [MaxAhead] members keeps no seat for any of them.
//   - Beyond [Floor] seats, a namespace keeps no more of any resource than it leaves free for others.
package allowance

const (
	// MaxAhead is the most members that a group may lack, and still have seats for them.
	MaxAhead = 16
	// Floor is how many seats a namespace may keep however full the cluster is: those of a group of nine, or four of three.
	Floor = 8
)

// Room is an amount of each resource of nodes, and of each storage class. The caller chooses the names and the units.
type Room map[string]int64

// Allowance is what one namespace may still keep. It is for one plan.
type Allowance struct {
	seats int
	// held is the room of the seats that the namespace had before, and granted that of the seats since.
	held, granted Room
	// spare is nil until a seat beyond the floor is asked for. granted has not been taken from it.
	spare     Room
	readSpare func() Room
}

// New returns a namespace's allowance, given the seats that it has. spare returns the room that no pod and no seat has yet,
// and is called at most once. A resource that it leaves out is not limited.
func New(held []Room, spare func() Room) *Allowance {
	a := &Allowance{seats: len(held), held: Room{}, granted: Room{}, readSpare: spare}
	for _, seat := range held {
		a.held.add(seat)
	}
	return a
}

// Take reports whether one more seat is allowed, and if so counts it.
func (a *Allowance) Take(seat Room) bool {
	if a.seats >= Floor && !a.leavesAsMuch(seat) {
		return false
	}
	a.seats++
	a.granted.add(seat)
	return true
}

// leavesAsMuch reports whether, with one more seat, the namespace would keep no more than is left free.
func (a *Allowance) leavesAsMuch(seat Room) bool {
	if a.spare == nil {
		a.spare = a.readSpare()
	}
	for name, amount := range seat {
		spare, limited := a.spare[name]
		taken := a.granted[name] + amount
		if limited && amount > 0 && a.held[name]+taken > spare-taken {
			return false
		}
	}
	return true
}

func (r Room) add(other Room) {
	for name, amount := range other {
		r[name] += amount
	}
}
