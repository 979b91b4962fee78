package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// pages times the console's route for logs as one function's log grows, over a week's partitions. The lines are put
// straight into the database, in partitions of their own that are dropped afterwards.
func (b *recordsBench) pages(ctx context.Context, s settings) (err error) {
	const days = 7
	now := time.Now().UTC().Truncate(time.Second)
	for day := range days {
		expires := now.AddDate(0, 0, day+1)
		table := "records.logs_" + expires.Format("20060102_150405")
		if _, err := b.database.Exec(ctx, fmt.Sprintf("CREATE TABLE %s PARTITION OF records.logs FOR VALUES IN ('%s')", table, expires.Format(time.RFC3339))); err != nil {
			return err
		}
		defer func() {
			_, dropErr := b.database.Exec(context.WithoutCancel(ctx), "DROP TABLE "+table)
			err = errors.Join(err, dropErr)
		}()
	}
	if err := await(ctx, "the tenant's row", time.Second, func(ctx context.Context) bool {
		result, err := b.database.Exec(ctx, "UPDATE records.tenants SET last_seq = last_seq + 100000000 WHERE tenant = $1", string(b.namespace.UID))
		return err == nil && result.RowsAffected() == 1
	}); err != nil {
		return err
	}

	kinds := []struct{ name, query string }{
		{"The last 200 lines", ""},
		{"200 from the middle", "before=" + now.Add(-days*12*time.Hour).Format(time.RFC3339)},
		{"One invocation's 10", "invocation=" + fmt.Sprintf("%x", sha256.Sum256([]byte("50000")))[:36]},
		{"A search that finds 200", "search=9+served"},
		{"A search that finds none", "search=nowhere"},
	}
	first, filled := map[string]float64{}, 0
	for _, size := range []int{1_000_000, 10_000_000} {
		if err := b.fillLog(ctx, now, days, filled, size); err != nil {
			return err
		}
		filled = size
		for _, kind := range kinds {
			took, lines, err := b.timePage(ctx, kind.query, s.samples)
			if err != nil {
				return err
			}
			fmt.Printf("%s, beside %d lines: %.1f ms (%d lines)\n", kind.name, size, took, lines)
			if first[kind.name] == 0 {
				first[kind.name] = took
				b.aim(took <= maxPageMS, "%s takes over %d ms", kind.name, maxPageMS)
			}
			b.aim(took <= maxPageGrowth*first[kind.name], "%s takes over %d times as long beside %d lines", kind.name, maxPageGrowth, size)
		}
	}
	return nil
}

// fillLog adds the lines with the numbers above from, evenly over the last days, and ten to an invocation.
func (b *recordsBench) fillLog(ctx context.Context, now time.Time, days, from, to int) error {
	_, err := b.database.Exec(ctx, `INSERT INTO records.logs (tenant, time, seq, expires, level, platform, function, pod, invocation, text)
		SELECT $1::uuid, $2::timestamptz - (1 - share) * $3::int * interval '24 hours', n, $2::timestamptz + ceil(share * $3::int) * interval '24 hours',
			0, false, 'paged', 'poolmgr-node-paged-5mcjgnj9bc', id, '[' || id || '] ' || rpad('request ' || n || ' served', 100, ' a line')
		FROM generate_series($4::int + 1, $5::int) AS n,
			LATERAL (SELECT (n - $4::int)::float / ($5::int - $4::int), left(encode(sha256((n / 10)::text::bytea), 'hex'), 36)) AS line (share, id)`,
		string(b.namespace.UID), now, days, from, to)
	if err != nil {
		return err
	}
	return settle(ctx, lastingQuiet, longSettling)
}

// timePage returns the median of the samples in milliseconds, and how many lines the page has.
func (b *recordsBench) timePage(ctx context.Context, query string, samples int) (took float64, lines int, err error) {
	var times []float64
	for range samples {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.console+"/operator/tenants/"+b.namespace.Name+"/functions/paged/logs?"+query, nil)
		if err != nil {
			return 0, 0, err
		}
		request.Header.Set("X-Auth-Token", "local-operator")
		began := time.Now()
		response, err := b.client.Do(request)
		if err != nil {
			return 0, 0, err
		}
		body, err := io.ReadAll(response.Body)
		times = append(times, milliseconds(began))
		var page struct{ Lines []any }
		if err := errors.Join(err, response.Body.Close(), json.Unmarshal(body, &page)); err != nil || response.StatusCode != http.StatusOK {
			return 0, 0, errors.Join(fmt.Errorf("the console answered %s: %s", response.Status, body), err)
		}
		lines = len(page.Lines)
		if err := sleep(ctx, 50*time.Millisecond); err != nil {
			return 0, 0, err
		}
	}
	return median(times), lines, nil
}
