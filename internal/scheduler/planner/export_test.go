package planner

// ShapesOf is for the external tests, which can import the plugins that a real profile needs. Call Decide first.
func (p *Planner) ShapesOf(members ...int) map[int]int { return p.shapesOf(members) }
