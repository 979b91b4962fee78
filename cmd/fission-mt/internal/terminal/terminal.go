// Package terminal is all that the client reads from its user and shows them. Results go to the standard output, and
// notes, progress and questions to the standard error.
package terminal

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"golang.org/x/term"
)

// statusInterval is how often a log, as of CI, gets a line of progress.
const statusInterval = 5 * time.Second

// Terminal is the three standard streams, whether or not they are terminals. Notes and progress may come from any goroutine.
type Terminal struct {
	// In must not be read while a question is open.
	In *bufio.Reader
	// Out takes bytes as they are, unless it is a terminal.
	Out io.Writer

	// in and err may be terminals.
	in, err any

	// mu guards the standard error, and what follows.
	mu        sync.Mutex
	notes     io.Writer
	status    string
	lastShown time.Time
}

// New takes files, or anything else in their place.
func New(in io.Reader, out, err io.Writer) *Terminal {
	t := &Terminal{In: bufio.NewReader(in), Out: out, in: in, err: err, notes: err, lastShown: time.Now()}
	if _, isTerminal := descriptorOf(out); isTerminal {
		t.Out = &sanitizer{to: out}
	}
	return t
}

func descriptorOf(stream any) (descriptor int, isTerminal bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// EndLine keeps the shell's prompt from following a result that ends without a line break. A pipe gets nothing added.
func (t *Terminal) EndLine() {
	if screen, ok := t.Out.(*sanitizer); ok && screen.midLine {
		_, _ = io.WriteString(screen, "\n")
	}
}

// Printf writes a line of a result.
func (t *Terminal) Printf(format string, values ...any) {
	t.ClearStatus()
	_, _ = fmt.Fprintf(t.Out, format+"\n", values...)
}

// JSON writes a result, indented.
func (t *Terminal) JSON(value any) error {
	t.ClearStatus()
	encoder := json.NewEncoder(t.Out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Table writes rows in columns. An empty cell shows as a hyphen, so that awk counts right.
func (t *Terminal) Table(rows [][]string) {
	t.ClearStatus()
	columns := tabwriter.NewWriter(t.Out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
			if cells[i] == "" {
				cells[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush()
}

func oneLine(text string) string { return strings.Join(strings.Fields(Sanitize(text)), " ") }

// Notef writes a line that is no result.
func (t *Terminal) Notef(format string, values ...any) {
	t.write(fmt.Sprintf(format, values...) + "\n")
}

func (t *Terminal) write(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearStatusLocked()
	t.lastShown = time.Now()
	_, _ = io.WriteString(t.notes, Sanitize(text))
}

// Statusf says what is going on. A terminal shows it until the next output. A log gets it if it has been quiet for a while.
func (t *Terminal) Statusf(format string, values ...any) {
	text := oneLine(fmt.Sprintf(format, values...))
	t.mu.Lock()
	defer t.mu.Unlock()
	descriptor, isTerminal := descriptorOf(t.err)
	if !isTerminal {
		if time.Since(t.lastShown) >= statusInterval {
			t.lastShown = time.Now()
			_, _ = fmt.Fprintln(t.notes, text)
		}
		return
	}
	// A line that has wrapped could not be overwritten.
	if width, _, err := term.GetSize(descriptor); err == nil && width > 1 {
		text = fmt.Sprintf("%.*s", width-1, text)
	}
	if text != t.status {
		_, _ = fmt.Fprintf(t.notes, "\r%-*s", len([]rune(t.status)), text)
		t.status = text
	}
}

// ClearStatus makes room for a write to Out.
func (t *Terminal) ClearStatus() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clearStatusLocked()
}

// clearStatusLocked writes spaces, since not every console of Windows takes escape sequences.
func (t *Terminal) clearStatusLocked() {
	if t.status != "" {
		_, _ = fmt.Fprintf(t.notes, "\r%*s\r", len([]rune(t.status)), "")
		t.status = ""
	}
}
