package explain

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"io"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"faultline/check/internal/models"
	"faultline/check/internal/trusted"
	"faultline/history"
	"faultline/internal/visible"
)

const (
	mostVisualized = 500 // the page grows with the square of the operations
	visualizeTime  = 5 * time.Second
)

// Visualize writes Porcupine's own page about the file of a's core.
func Visualize(w io.Writer, a Anomaly) error {
	if a.Proof.page == nil {
		return errors.New("the anomaly has no core small enough to visualize")
	}
	var drawn strings.Builder
	if err := a.Proof.page(&drawn); err != nil {
		return err
	}
	const canvas = `<div id="canvas">`
	_, err := io.WriteString(w, strings.Replace(drawn.String(), canvas, preface(a.Proof)+canvas, 1))
	return err
}

// preface says what Porcupine's page shows that no client did.
func preface(p Proof) string {
	text := `<div id="preface" style="margin:56px 8px 0;max-width:60em"><p>This is the core's file, not the whole history. ` +
		`The rows are numbered by Porcupine, and each operation names its client. One marked “maybe” may take effect at any later time, or never, ` +
		`so it reaches past “end”, which is no operation.</p>`
	for _, note := range p.Notes() {
		text += "<p>" + html.EscapeString(note) + "</p>"
	}
	return text + "</div>"
}

func page[S trusted.Spec](w io.Writer, records []history.Record, compile func(*history.History) trusted.Original[S]) error {
	h, err := history.FromRecords(records)
	if err != nil {
		return err
	}
	model, ops := compile(h).Whole().Porcupine()
	lanes := map[int64]int{}
	for i := range ops {
		op, lane := ops[i].Input.([]models.Op)[0], -int64(i)-1 // one of its own, unless its client's is free
		if op.Maybe {
			ops[i].Return = ops[len(ops)-1].Return + 1 // just after End
		} else if op.ID != models.Synthetic {
			lane = int64(h.Ops[op.ID].Process)
		}
		if _, ok := lanes[lane]; !ok {
			lanes[lane] = len(lanes)
		}
		ops[i].ClientId = lanes[lane]
	}
	own, n := model, narrator{History: h}
	for id := range h.Ops {
		n = n.about(int32(id))
	}
	model.DescribeOperation = func(input, output any) string {
		op := input.([]models.Op)[0]
		if op.Kind == models.End {
			return "end"
		}
		text := ""
		if own.DescribeOperation != nil {
			text = own.DescribeOperation(input, output)
		}
		if op.ID == models.Synthetic {
			return text
		}
		recorded := &h.Ops[op.ID]
		if text = cmp.Or(text, n.label(recorded)); op.Maybe {
			text = "maybe " + text
		}
		if strings.HasPrefix(records[recorded.Call].Detail, "invented") {
			return visible.Text("invented: " + text)
		}
		return visible.Text(n.client(recorded) + ": " + text)
	}
	// The page sets a state as markup, and an operation as text.
	model.DescribeState = func(state any) string {
		if own.DescribeState != nil {
			state = own.DescribeState(state)
		}
		return html.EscapeString(fmt.Sprintf("%.2000s", fmt.Sprint(state)))
	}
	_, info := porcupine.CheckOperationsVerbose(model, ops, visualizeTime)
	return porcupine.Visualize(model, info, w)
}
