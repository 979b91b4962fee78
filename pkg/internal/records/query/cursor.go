package query

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"
)

// ErrCursor is the caller's mistake. Any other error of this package is the database's.
var ErrCursor = errors.New("cursor: it is none that this route has given")

// cursor is a place in an ordered list. It grants nothing: a tenant's query applies it to that tenant's rows, whoever made it.
type cursor struct {
	Time     time.Time `json:"t,omitzero"`
	Seq      int64     `json:"s,omitempty"`
	Tenant   uuid.UUID `json:"u,omitzero"`
	Function string    `json:"f,omitempty"`
	// Newer asks for the lines that were stored after Seq, and not for the rows before Time and Seq.
	Newer bool `json:"n,omitempty"`
}

func (c cursor) String() string {
	// Its fields always encode.
	content, _ := json.Marshal(c)
	return base64.RawURLEncoding.EncodeToString(content)
}

// parseCursor returns the zero cursor for an empty text.
func parseCursor(text string) (c cursor, err error) {
	if text == "" {
		return c, nil
	}
	content, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || json.Unmarshal(content, &c) != nil || c == (cursor{}) || c.Seq < 0 {
		return c, ErrCursor
	}
	return c, nil
}

// endOfTime stands for no upper bound.
var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// before returns the place from which a list that has the newest first goes on: the cursor, or else the end of the range.
func (c cursor) before(end time.Time) cursor {
	if end.IsZero() {
		end = endOfTime
	}
	if c.Time.IsZero() || !c.Time.Before(end) {
		return cursor{Time: end}
	}
	return c
}

// paged takes rows that were read with a limit of one more. It returns the page, and the cursor of the next if there is one.
func paged[Row any](rows []Row, limit int, place func(Row) cursor) (page []Row, next string) {
	if len(rows) <= limit {
		return rows, ""
	}
	return rows[:limit], place(rows[limit-1]).String()
}
