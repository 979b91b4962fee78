package main

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// moment is a flag that takes a time, a date, or a duration from now such as 90m or 30d.
type moment struct {
	at time.Time
	// direction is 1 if a duration lies ahead, and -1 if it lies back.
	direction time.Duration
}

func (m *moment) Type() string { return "time" }

func (m *moment) String() string {
	if m.at.IsZero() {
		return ""
	}
	return m.at.Format(time.RFC3339)
}

func (m *moment) Set(given string) error {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, given, time.Local); err == nil {
			m.at = at
			return nil
		}
	}
	// Package time has no days. A count of 16 bits is 179 years, which a duration can hold.
	length, err := time.ParseDuration(given)
	if count, inDays := strings.CutSuffix(given, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		length = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || length <= 0 {
		return errors.New("write a duration such as 90m or 30d, a date such as 2030-01-31, or a time in RFC 3339")
	}
	m.at = time.Now().Add(m.direction * length)
	return nil
}
