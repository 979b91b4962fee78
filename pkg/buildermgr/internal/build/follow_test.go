package build

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyNewsIsReportedAndALongLogLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fails, hangs = "(fails)", "(hangs)"
		long := strings.Repeat("x", maxOutputBytes)
		answers := []string{"", "one", "one", fails, "two", "", long, "three", hangs, "four"}
		read := func(ctx context.Context) (string, error) {
			answer := answers[0]
			if len(answers) > 1 {
				answers = answers[1:]
			}
			switch answer {
			case fails:
				return "", errors.New("no answer")
			case hangs:
				<-ctx.Done()
				return "", ctx.Err()
			}
			return answer, nil
		}
		began, reports := time.Now(), map[float64]string{}
		stop := followLog(t.Context(), 0, read, func(output string) { reports[time.Since(began).Seconds()] = output })
		time.Sleep(time.Minute)
		assert.Equal(t, "four", stop())
		assert.Equal(t, map[float64]string{3: "one", 7.5: "two", 10.5: long, 18.5: "three", 31.5: "four"}, reports)
	})
}

func TestALargeLiteralMakesReportsRarerButNotTheFirstLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		var reports []int
		chatty := func(context.Context) (string, error) { return time.Since(began).String(), nil }
		stop := followLog(t.Context(), 160<<10, chatty, func(string) { reports = append(reports, int(time.Since(began).Seconds())) })
		time.Sleep(time.Minute)
		stop()
		assert.Equal(t, []int{1, 21, 41}, reports)
	})
}
