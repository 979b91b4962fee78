package deploy

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/api"
	"github.com/fission-mt/fission-mt/cmd/fission-mt/internal/pack"
)

var marks = map[api.Action]string{api.None: "=", api.Create: "+", api.Update: "~", api.Delete: "-"}

// Describe returns the lines that say what the plan will do.
func (p *Plan) Describe() (lines []string) {
	for _, step := range p.Functions {
		lines = append(lines, step.heading())
		if step.preview.Foreign {
			lines = append(lines, "    it was made by hand: this "+takeoverEffects)
		}
		for _, change := range step.Changes {
			if line := step.describeChange(change); line != "" {
				lines = append(lines, "    "+line)
			}
		}
		if step.handover != nil {
			lines = append(lines, "    "+step.handover.describe())
		}
		for _, write := range step.Schedules {
			lines = append(lines, fmt.Sprintf("    %s schedule %s", marks[write.Action], write.Name))
		}
		for _, file := range step.Files {
			lines = append(lines, fmt.Sprintf("    %9s  %s", pack.Bytes(file.Size), strings.TrimSuffix(file.Name+" -> "+file.Link, " -> ")))
		}
		for _, omission := range step.LeftOut {
			lines = append(lines, fmt.Sprintf("    %9s  %s (%s)", "left out", omission.Name, omission.Reason))
		}
	}
	return lines
}

func (h *handover) describe() string {
	fate := "moves"
	if h.holder.Action == api.Delete {
		fate = "is deleted"
	}
	return fmt.Sprintf("takes the route %s from %s, which %s only after this function's code has loaded", h.Route, h.Holder, fate)
}

// DescribeUnfinished says what has become of the other functions, if Apply has failed.
func (p *Plan) DescribeUnfinished() (lines []string) {
	var untouched []string
	for _, step := range p.Functions {
		if step.handover != nil && step.handover.staged {
			lines = append(lines, fmt.Sprintf("%s is deployed, but does not have the route %s yet. The next deploy goes on from there.", step.Name, step.handover.Route))
		} else if !step.Done && step != p.failed {
			untouched = append(untouched, step.Name)
		}
	}
	if len(untouched) > 0 {
		lines = append(lines, fmt.Sprintf("Left as they were, since %s failed: %s", p.failed.Name, strings.Join(untouched, ", ")))
	}
	return lines
}

func (s *Step) heading() string {
	switch {
	case s.Action == api.None && len(s.Schedules) == 0:
		return fmt.Sprintf("= %s: no change", s.Name)
	case s.Action == api.None:
		return fmt.Sprintf("~ %s: update its schedules", s.Name)
	case s.preview.NeedsCode:
		return fmt.Sprintf("%s %s: %s, with %s (%s)", marks[s.Action], s.Name, s.Action, english.Plural(len(s.archive.Files), "file", ""), pack.Bytes(s.archive.Size()))
	default:
		return fmt.Sprintf("%s %s: %s", marks[s.Action], s.Name, s.Action)
	}
}

// describeChange leaves out what the heading has said.
func (s *Step) describeChange(change api.Change) string {
	switch {
	case s.Action == api.Create && (change.Field == "code" || change.Field == "project"):
		return ""
	case s.Action == api.Create:
		return change.Field + ": " + showValue(change.To)
	default:
		return fmt.Sprintf("%s: %s -> %s", change.Field, showValue(change.From), showValue(change.To))
	}
}

func showValue(value string) string {
	const limit = 80
	switch {
	case value == "":
		return "(none)"
	case len([]rune(value)) > limit:
		return fmt.Sprintf("%.*q...", limit, value)
	case strings.ContainsFunc(value, unicode.IsControl), strings.TrimSpace(value) != value:
		return fmt.Sprintf("%q", value)
	default:
		return value
	}
}

// Outcome says what has become of the function, and how to call it.
func (s *Step) Outcome() string {
	if s.Action == api.Delete {
		return s.Name + ": deleted"
	}
	state := fmt.Sprintf("%s: release %d is live", s.Name, s.Release)
	switch {
	case s.function.Settings.Access == "public":
		return fmt.Sprintf("%s, and public at %s", state, s.URL)
	case api.IsCallable(s.URL):
		return fmt.Sprintf("%s, and private at %s", state, s.URL)
	default:
		return fmt.Sprintf("%s, and private; call it with fission-mt invoke %s", state, s.Name)
	}
}
