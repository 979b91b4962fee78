package plan

import (
	"testing"
	"time"

	fv1 "github.com/fission/fission/pkg/apis/core/v1"
	"github.com/stretchr/testify/assert"

	"github.com/fission-mt/fission-mt/pkg/console/internal/objects"
)

func TestSchedules(t *testing.T) {
	w := newWorld(t)
	w.deploy("f")
	w.deploy("g")
	w.schedule("t", "f")
	assert.Equal(t, []string{"f"}, w.owners(TimeTriggers, "t"))

	w.apply(w.must(UpdateSchedule(w.Snapshot, "t", ScheduleEdit{Function: "g", Method: "put"}, w.now)))
	assert.Equal(t, []string{"g"}, w.owners(TimeTriggers, "t"))
	assert.Equal(t, fv1.TimeTriggerSpec{FunctionReference: objects.Reference("g"), Cron: "@daily", Method: "PUT", Subpath: "/"},
		w.Get(TimeTriggers, "t").(*fv1.TimeTrigger).Spec)

	w.limit(TimeTriggers, 1)
	for refusal, c := range map[string]struct {
		planner func(*Snapshot, string, ScheduleEdit, time.Time) (Plan, error)
		name    string
		edit    ScheduleEdit
	}{
		`the name "t" is taken`:     {CreateSchedule, "t", ScheduleEdit{Function: "f", Cron: "@daily"}},
		"the quota of timetriggers": {CreateSchedule, "u", ScheduleEdit{Function: "f", Cron: "@daily"}},
		`no function "none"`:        {CreateSchedule, "u", ScheduleEdit{Function: "none", Cron: "@daily"}},
		`no time trigger "u"`:       {UpdateSchedule, "u", ScheduleEdit{}},
		"since you read it":         {UpdateSchedule, "t", ScheduleEdit{Precondition: objects.Precondition{Match: []string{`"old"`}}}},
		"cron: ":                    {UpdateSchedule, "t", ScheduleEdit{Cron: "often"}},
		"method":                    {UpdateSchedule, "t", ScheduleEdit{Method: "FETCH"}},
		"subpath":                   {UpdateSchedule, "t", ScheduleEdit{Subpath: "/../other"}},
	} {
		_, err := c.planner(w.Snapshot, c.name, c.edit, w.now)
		assert.ErrorContains(t, err, refusal)
	}
}
