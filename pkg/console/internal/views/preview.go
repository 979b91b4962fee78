package views

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fission-mt/fission-mt/pkg/console/internal/plan"
	"github.com/fission-mt/fission-mt/pkg/internal/maputil"
)

// Preview is what a deploy would do.
type Preview struct {
	Action    string           `json:"action" enum:"none,create,update" doc:"What the PUT would do to the function"`
	NeedsCode bool             `json:"needs_code" doc:"If false, the PUT can leave out the zip"`
	Changes   []Difference     `json:"changes" nullable:"false"`
	Schedules []ScheduleAction `json:"schedules" nullable:"false" doc:"The writes of time triggers that should follow the PUT, in order"`
	Project   string           `json:"project" doc:"The function's present one"`
	Foreign   bool             `json:"foreign" doc:"It was made with kubectl or the stock command, and has no release to roll back to"`
	Release   int              `json:"release" doc:"The current one, or 0"`
	URL       string           `json:"url" doc:"The present one"`
	ETag      string           `json:"etag" doc:"For the PUT's If-Match. Empty if there is no such function"`
}

// Difference is one setting that would change. Its values are for people to read, and empty if it is not set.
type Difference struct {
	Field string `json:"field" example:"env.LOG_LEVEL"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// ScheduleAction is one write of a time trigger.
type ScheduleAction struct {
	Name   string `json:"name"`
	Action string `json:"action" enum:"create,update,delete"`
}

// ShowPreview takes the function as it is, which is empty if there is none.
func ShowPreview(s *plan.Snapshot, function Description, f plan.Forecast) Preview {
	p := Preview{
		Action: "none", NeedsCode: f.NeedsCode, Changes: []Difference{}, Schedules: []ScheduleAction{},
		Project: f.Before.Project, Foreign: f.Foreign, Release: function.Release, URL: function.URL, ETag: function.ETag,
	}
	var before map[string]string
	switch {
	case function.ETag == "":
		p.Action = "create"
	case f.Writes:
		p.Action = "update"
		fallthrough
	default:
		before = flatten(s, f.Before)
	}
	after := flatten(s, f.After)
	for _, field := range slices.Sorted(maps.Keys(maputil.Merge(before, after))) {
		from, wasSet := before[field]
		to, isSet := after[field]
		if from != to || wasSet != isSet && strings.HasPrefix(field, "env.") {
			p.Changes = append(p.Changes, Difference{Field: field, From: from, To: to})
		}
	}
	for _, change := range f.Schedules {
		p.Schedules = append(p.Schedules, ScheduleAction{Name: change.Name, Action: string(change.Verb)})
	}
	return p
}

// flatten gives the settings by the names that a deploy has for them.
func flatten(s *plan.Snapshot, state plan.FunctionState) map[string]string {
	settings := settingsOf(state.Spec, s)
	fields := map[string]string{
		"code": state.Digest[:min(len(state.Digest), 12)], "language": s.Languages.Of(state.Environment),
		"entrypoint": settings.Entrypoint, "timeout": strconv.Itoa(settings.Timeout), "memory": settings.Memory, "secrets": strings.Join(settings.Secrets, ", "),
		"route": string(state.Route), "methods": strings.Join(slices.Sorted(slices.Values(state.Methods)), ", "), "access": accessOf(state.Exposure), "project": state.Project,
	}
	if fields["language"] == "" {
		fields["environment"] = state.Environment
	}
	for name, value := range settings.Env {
		fields["env."+name] = value
	}
	if cors := state.CORS; cors != nil {
		fields["cors.origins"], fields["cors.headers"] = strings.Join(cors.Origins, ", "), strings.Join(cors.Headers, ", ")
		fields["cors.credentials"] = strconv.FormatBool(cors.Credentials)
	}
	if !state.Expiry.IsZero() {
		fields["expires_at"] = state.Expiry.Format(time.RFC3339)
	}
	return fields
}
