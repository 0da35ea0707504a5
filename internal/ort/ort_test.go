package ort

import (
	"archive/zip"
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// oldRuntime builds a library that answers as an earlier ONNX Runtime does.
func oldRuntime(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "old.so")
	compile := exec.Command("cc", "-shared", "-fPIC", "-x", "c", "-o", path, "-")
	compile.Stdin = strings.NewReader(`
		static void *api(unsigned version) { return 0; }
		static const char *version(void) { return "1.2.3"; }
		static void *base[] = {api, version};
		void *OrtGetApiBase(void) { return base; }`)
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return path
}

// The runtime loads once in a process, so this test runs in a process of its own.
func TestLoad(t *testing.T) {
	if os.Getenv("FRESH_PROCESS") == "" {
		t.Setenv("FRESH_PROCESS", "1")
		if out, err := exec.Command(os.Args[0], "-test.run=^TestLoad$").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	installed, old := cmp.Or(os.Getenv("BYLINE_ORT_LIB"), Find()), oldRuntime(t)
	for _, name := range []string{"HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("BYLINE_ORT_LIB", "")
	t.Setenv("ORT_DISABLE_TELEMETRY", "")
	for library, cause := range map[string]string{"": "not installed", "/no/such.so": "/no/such.so", "ort.go": "ort.go", old: "older than"} {
		err := Load(library)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "byline setup") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got error %v, want one line with %q and the fix", library, err, cause)
		}
	}
	t.Setenv("BYLINE_ORT_LIB", installed)
	if err := Load(""); err != nil || Library() != installed {
		t.Fatalf("loaded %q with error %v, want %q", Library(), err, installed)
	}
	if os.Getenv("ORT_DISABLE_TELEMETRY") != "1" {
		t.Error("the runtime's telemetry was left on")
	}
}

func writeWheel(t *testing.T, path string) {
	t.Helper()
	var wheel strings.Builder
	archive := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"onnxruntime/capi/" + libraryName():  "library",
		"onnxruntime/LICENSE":                "licence",
		"onnxruntime/capi/python_binding.so": "",
		"onnxruntime-1.dist-info/WHEEL":      "Wheel-Version: 1.0\n",
		"onnxruntime-1.dist-info/METADATA":   "Metadata-Version: 2.1\nName: onnxruntime\nVersion: " + Version + "\n",
	} {
		file, err := archive.Create(name)
		if err == nil {
			_, err = io.WriteString(file, content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := cmp.Or(archive.Close(), os.WriteFile(path, []byte(wheel.String()), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func names(t *testing.T, folder string) (list []string) {
	t.Helper()
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		list = append(list, entry.Name())
	}
	return list
}

func TestUnpackKeepsTheLibraryAndLicence(t *testing.T) {
	wheel, folder := filepath.Join(t.TempDir(), "a.whl"), t.TempDir()
	writeWheel(t, wheel)
	if err := unpack(wheel, t.TempDir(), folder); err != nil {
		t.Fatal(err)
	}
	if got, want := names(t, folder), []string{libraryName(), "onnxruntime-LICENSE"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestInstallRefusesAWheelWithAnotherHash(t *testing.T) {
	index, folder := t.TempDir(), t.TempDir()
	writeWheel(t, filepath.Join(index, wheels[CPU][runtime.GOOS+"/"+runtime.GOARCH].fileName(CPU)))
	t.Setenv("PIP_NO_INDEX", "1")
	t.Setenv("PIP_FIND_LINKS", index)
	var log strings.Builder
	_, err := Install(t.Context(), CPU, folder, &log)
	if err == nil || !strings.Contains(log.String(), "DO NOT MATCH THE HASHES") || len(names(t, folder)) > 0 {
		t.Errorf("got error %v and files %v, after:\n%s", err, names(t, folder), &log)
	}
}
