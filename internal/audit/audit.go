// Package audit reports on the comparing and the rebuilding of views, while that goes on.
package audit

import "fmt"

// Line is one piece of news. It has one of its groups of fields.
type Line struct {
	Step  string `json:"step,omitzero"`
	Done  int    `json:"done,omitzero"`
	Total int    `json:"total,omitzero"`

	View       string `json:"view,omitzero"`
	Difference string `json:"difference,omitzero"`

	// The last line has either what was compared, or the error that ended the work.
	Checked map[string]int `json:"checked,omitzero"`
	Error   string         `json:"error,omitzero"`
}

// Report takes the news of one run. It is for one goroutine.
type Report struct {
	tell    func(Line)
	checked map[string]int
}

// Run tells what some work reports, and then how it ended.
func Run(tell func(Line), work func(*Report) error) {
	r := &Report{tell, map[string]int{}}
	if err := work(r); err != nil {
		tell(Line{Error: err.Error()})
		return
	}
	tell(Line{Checked: r.checked})
}

// Each does a step in parts, and reports the progress.
func (r *Report) Each(step string, parts int, work func(part int) error) error {
	for part := range parts {
		r.tell(Line{Step: step, Done: part, Total: parts})
		if err := work(part); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	return nil
}

// Checked counts things that were compared.
func (r *Report) Checked(what string, count int) { r.checked[what] += count }

// Differs says how a view departs from the log.
func (r *Report) Differs(view, how string, args ...any) {
	r.tell(Line{View: view, Difference: fmt.Sprintf(how, args...)})
}
