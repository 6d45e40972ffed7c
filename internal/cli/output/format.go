package output

// Format is a value of --output.
type Format string

// The formats. Text is the default, which every command has, and Wide is text that leaves nothing out.
const (
	Text Format = ""
	Wide Format = "wide"
	JSON Format = "json"
	YAML Format = "yaml"
	HTML Format = "html"
)

// IsData reports whether a format is one for [PrintData].
func (f Format) IsData() bool { return f == JSON || f == YAML }
