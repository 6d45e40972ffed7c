package audit

import (
	"cmp"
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

// These are the data of page.js. The script only shows what it is given, so that the rules are written once, in Go.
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
	for i, group := range r.Groups {
		groups[i] = newPageGroup(group)
	}
	return page.Execute(w, map[string]any{
		"Style":   pageCSS,
		"Script":  pageJS,
		"Missing": r.Missing,
		"Data": map[string]any{
			"groups":    groups,
			"map":       newPageDomain(r.Map),
			"lostNodes": r.LostNodes,
		},
	})
}

func newPageGroup(group *verdict.Group) pageGroup {
	return pageGroup{
		Name:    group.Namespace + "/" + group.Name,
		Verdict: group.Verdict,
		Quorum:  string(group.Quorum),
		Size:    group.Size,
		Needed:  group.Needed,
		Ready:   group.Ready,
		Layout:  group.Layout(),
		Reason:  cmp.Or(group.Remarks(), group.Beside),
		Advice:  group.Advice(),
		Members: describeMembers(group),
		Loss:    group.AfterLoss,
	}
}

// newPageDomain converts a domain, with all those inside it.
func newPageDomain(exposure *verdict.Exposure) pageDomain {
	domain := pageDomain{
		Name:      exposure.Name,
		Level:     topology.LevelName(exposure.Key),
		Value:     exposure.Value,
		Down:      exposure.Down,
		Primaries: exposure.Primaries,
		Hits:      map[verdict.Effect][][2]int{},
	}
	for _, hit := range exposure.Hits {
		domain.Hits[hit.Effect] = append(domain.Hits[hit.Effect], [2]int{hit.Group, hit.Ready})
	}
	for _, child := range exposure.Children {
		domain.Children = append(domain.Children, newPageDomain(child))
	}
	return domain
}
