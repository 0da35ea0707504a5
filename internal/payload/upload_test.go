package payload

import (
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/byline-gateway/byline/verdict"
)

// textAfterFile is a body whose text comes only after a file of this size.
func textAfterFile(size int) sent {
	file := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	return parts("name=f; filename=f\r\n\r\n"+strings.ReplaceAll(string(file), "--XX", "...."), "name=text\r\n\r\nlast")
}

func TestHold(t *testing.T) {
	const size = 4 * maxHead
	upload := textAfterFile(size)
	tests := map[string]struct {
		maxUpload, maxTotal int64
		dir                 string
		problem             verdict.Reason
	}{
		"room":           {2 * size, 2 * size, "", ""},
		"upload too big": {size / 2, 2 * size, "", verdict.TooLarge},
		"spool full":     {2 * size, size / 2, "", verdict.Overloaded},
		"disk unusable":  {2 * size, 2 * size, "missing", verdict.Overloaded},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			spool, dir := &Spool{MaxUpload: test.maxUpload, MaxTotal: test.maxTotal}, t.TempDir()
			p := Read(upload.request())
			err := p.Hold(spool, filepath.Join(dir, test.dir))
			if p.Problem != test.problem || p.Pending() != (test.problem != "") || (err != nil) != (test.dir != "") {
				t.Errorf("problem %q, pending %t, error %v", p.Problem, p.Pending(), err)
			}
			if body, err := io.ReadAll(p.Body); err != nil || string(body) != upload.body {
				t.Errorf("the body changed, or failed with %v", err)
			}
			p.Finish()
			if texts, _ := p.Fields.Texts(textNames); !slices.Equal(texts, []string{"last"}) || p.Problem != "" {
				t.Errorf("in the end: texts %q, problem %q", texts, p.Problem)
			}
			if left, _ := os.ReadDir(dir); len(left) > 0 || spool.used.Load() != 0 {
				t.Errorf("left %d files and %d bytes", len(left), spool.used.Load())
			}
		})
	}
}

func TestUploadSurvivesAtEverySize(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range 40 {
		// The first sizes put the end of the head within the closing delimiters.
		size := maxHead - 5*i
		if i >= 30 {
			size = maxHead + random.IntN(maxHead)
		}
		upload := textAfterFile(size)
		p := Read(upload.request())
		if err := p.Hold(&Spool{MaxUpload: 1 << 30, MaxTotal: int64(random.IntN(maxHead))}, t.TempDir()); err != nil {
			t.Fatal(err)
		}
		body, err := io.ReadAll(p.Body)
		p.Finish()
		if texts, _ := p.Fields.Texts(textNames); err != nil || string(body) != upload.body || !slices.Equal(texts, []string{"last"}) || p.Problem != "" {
			t.Fatalf("size %d: error %v, texts %q, problem %q", size, err, texts, p.Problem)
		}
	}
}

func TestWatchedNameIsFoundWhereverAReadEnds(t *testing.T) {
	for body, want := range map[string]bool{
		"x=1&rest_route=1": true, "x=%2&+%52est%2Erout%65[]=1": true, "x=1;rest%route": true, "x=rest_route&rest=route": false,
	} {
		for cut := range len(body) {
			search := watch([]Name{NewName("rest_route")}, []string{formType})
			_, _ = io.WriteString(search, body[:cut])
			if _, _ = io.WriteString(search, body[cut:]); search.found != want {
				t.Errorf("%q, then %q: found = %t", body[:cut], body[cut:], search.found)
			}
		}
	}
}

func TestBrokenUploadIsStillPassedOn(t *testing.T) {
	upload := textAfterFile(4 * maxHead)
	upload.body = "--XX\r\nno header\r\n" + upload.body
	p := Read(upload.request())
	defer p.Finish()
	if err := p.Hold(&Spool{MaxUpload: 1 << 30, MaxTotal: 1 << 30}, t.TempDir()); err != nil || p.Problem != verdict.Unreadable {
		t.Errorf("error %v, problem %q", err, p.Problem)
	}
	if body, err := io.ReadAll(p.Body); err != nil || string(body) != upload.body {
		t.Errorf("the body changed, or failed with %v", err)
	}
}
