package main

import "strings"

// page collects the blocks of a Markdown file.
type page struct {
	blocks []string
}

func (p *page) String() string {
	return strings.Join(p.blocks, "\n\n") + "\n"
}

func (p *page) paragraph(text string) {
	p.blocks = append(p.blocks, strings.TrimSpace(text))
}

func (p *page) heading(level int, title string) {
	p.paragraph(strings.Repeat("#", level) + " " + title)
}

// verbatim adds a fenced block.
func (p *page) verbatim(language, text string) {
	p.paragraph("```" + language + "\n" + strings.Trim(text, "\n") + "\n```")
}

// table adds a table, unless it has no rows.
func (p *page) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := []string{tableRow(header), strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows {
		lines = append(lines, tableRow(row))
	}
	p.paragraph(strings.Join(lines, "\n"))
}

// tableRow keeps each cell on one line, and escapes the bars that would end it.
func tableRow(cells []string) string {
	escaped := make([]string, len(cells))
	for i, cell := range cells {
		oneLine := strings.Join(strings.Fields(cell), " ")
		escaped[i] = strings.ReplaceAll(oneLine, "|", `\|`)
	}
	return "| " + strings.Join(escaped, " | ") + " |"
}

// code formats each name as code, with commas between them. It leaves out empty names.
func code(names ...string) string {
	var formatted []string
	for _, name := range names {
		if name != "" {
			formatted = append(formatted, "`"+name+"`")
		}
	}
	return strings.Join(formatted, ", ")
}
