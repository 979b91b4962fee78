package sleep

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
)

func TestATenantSleepsAfterItsIdleTimeAndStaysSoUnderANewLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running, stopped := &appsv1.Deployment{}, &appsv1.Deployment{}
		running.Spec.Replicas, stopped.Spec.Replicas = new(int32(1)), new(int32(0))
		s := NewTimer(time.Now())
		due := func(current *appsv1.Deployment) []any {
			due, again := s.Due(current, time.Now())
			return []any{due, again}
		}
		never, now := []any{false, time.Duration(0)}, []any{true, time.Duration(0)}
		assert.Equal(t, never, due(stopped), "without an idle time")

		s.IdleTime = time.Minute
		assert.Equal(t, []any{false, time.Minute}, due(running))
		assert.Equal(t, now, due(stopped), "as it was found")
		assert.True(t, s.Use(time.Now()))
		assert.Equal(t, []any{false, time.Minute}, due(stopped))

		time.Sleep(50 * time.Second)
		assert.Equal(t, []any{false, 10 * time.Second}, due(nil))
		assert.False(t, s.Use(time.Now()), "nothing sleeps")
		time.Sleep(time.Minute)
		assert.Equal(t, now, due(running))
		assert.True(t, s.Use(time.Now()))
	})
}
