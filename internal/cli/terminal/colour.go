package terminal

// Colour is an ANSI code. All have two digits, so that the painted cells of a table stay aligned.
type Colour string

// The colours. Plain is the terminal's own.
const (
	Plain  Colour = "39"
	Bold   Colour = "01"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Painter colours text. The zero value leaves it as it is.
type Painter struct {
	Enabled bool
}

// Paint returns text in a colour. Escape the text first, since escaping would undo the colour.
func (p Painter) Paint(colour Colour, text string) string {
	if !p.Enabled {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}
