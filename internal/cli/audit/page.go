package audit

import (
	_ "embed"
	"html/template"
	"io"

	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/model/verdict"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS template.CSS
	//go:embed page.js
	pageJS template.JS
)

// The page only shows what it is given: the effect of every domain's loss is worked out here.
type (
	pageGroup struct {
		Name    string             `json:"name"`
		Verdict verdict.Verdict    `json:"verdict"`
		Quorum  string             `json:"quorum"`
		Size    int                `json:"size"`
		Needed  int                `json:"needed"`
		Ready   int                `json:"ready"`
		Layout  string             `json:"layout"`
		Reason  string             `json:"reason"`
		Advice  string             `json:"advice"`
		Members []string           `json:"members"`
		Loss    *verdict.AfterLoss `json:"loss,omitempty"`
	}
	pageDomain struct {
		Name      string `json:"name"`
		Level     string `json:"level"`
		Value     string `json:"value"`
		Down      int    `json:"down"`
		Primaries int    `json:"primaries"`
		// Hits has, for each effect, pairs of a group's index and the ready members that it is left with.
		Hits     map[verdict.Effect][][2]int `json:"hits"`
		Children []pageDomain                `json:"children,omitempty"`
	}
)

// WriteHTML writes the report as one page that loads nothing else.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Parse(pageHTML)
	if err != nil {
		return err
	}
	groups := make([]pageGroup, len(r.Groups))
	for i, g := range r.Groups {
		groups[i] = pageGroup{
			Name: g.Namespace + "/" + g.Name, Verdict: g.Verdict, Quorum: string(g.Quorum), Size: g.Size, Needed: g.Needed, Ready: g.Ready,
			Layout: g.Layout(), Reason: g.Reason, Advice: g.Advice(), Members: []string{}, Loss: g.AfterLoss,
		}
		for _, m := range g.Members {
			groups[i].Members = append(groups[i].Members, m.String())
		}
	}
	return page.Execute(w, map[string]any{
		"Style": pageCSS, "Script": pageJS, "Missing": r.Missing,
		"Data": map[string]any{"groups": groups, "map": forPage(r.Map), "lostNodes": r.LostNodes},
	})
}

func forPage(e *verdict.Exposure) pageDomain {
	d := pageDomain{
		Name: e.Name, Level: topology.LevelName(e.Key), Value: e.Value, Down: e.Down, Primaries: e.Primaries, Hits: map[verdict.Effect][][2]int{},
	}
	for _, hit := range e.Hits {
		d.Hits[hit.Effect] = append(d.Hits[hit.Effect], [2]int{hit.Group, hit.Ready})
	}
	for _, child := range e.Children {
		d.Children = append(d.Children, forPage(child))
	}
	return d
}
