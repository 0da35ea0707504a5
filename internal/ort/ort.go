// Package ort finds, installs and loads ONNX Runtime's shared library.
package ort

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	onnx "github.com/yalue/onnxruntime_go"
)

// Version is the release of ONNX Runtime that Byline is built for.
const Version = "1.31.1"

const fix = "run `byline setup`, or name ONNX Runtime " + Version + " with --ort-lib or BYLINE_ORT_LIB"

var loaded struct {
	sync.Mutex
	path string
}

// Load loads ONNX Runtime from library. If that is empty it takes $BYLINE_ORT_LIB, or else a copy
// beside the executable or in the user's cache folder.
// A process holds one runtime: once Load has succeeded, later calls do nothing.
func Load(library string) error {
	loaded.Lock()
	defer loaded.Unlock()
	if onnx.IsInitialized() {
		return nil
	}
	path := cmp.Or(library, os.Getenv("BYLINE_ORT_LIB"), Find())
	if err := open(path); err != nil {
		return err
	}
	loaded.path = path
	return nil
}

// Library returns the path of the runtime that is loaded.
func Library() string {
	loaded.Lock()
	defer loaded.Unlock()
	return loaded.path
}

func open(path string) error {
	if path == "" {
		return fmt.Errorf("ONNX Runtime is not installed: %s", fix)
	}
	// Microsoft's builds hold a telemetry uploader, which reads this variable as it loads.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	if _, err := os.Stat(path); err == nil && filepath.Base(path) == path {
		path = "./" + path // dlopen looks for a bare name only in the system's folders
	}
	onnx.SetSharedLibraryPath(path)
	switch err := onnx.InitializeEnvironment(); {
	case err == nil:
		return onnx.DisableTelemetry()
	case strings.Contains(err.Error(), "Error setting ORT API base"):
		return fmt.Errorf("%s is an ONNX Runtime older than %s: %s", path, Version, fix)
	default:
		_, cause, _ := strings.Cut(err.Error(), path+`": `)
		return fmt.Errorf("cannot load ONNX Runtime (%s): %s", cmp.Or(cause, err.Error()), fix)
	}
}

// Find returns the path of an installed runtime, or "". The GPU build comes first: someone asked for
// it, and it also runs on a CPU.
func Find() string {
	gpu, gpuErr := GPU.CacheFolder()
	executable, executableErr := os.Executable()
	cpu, cpuErr := CPU.CacheFolder()
	for _, place := range []struct {
		folder string
		err    error
	}{{gpu, gpuErr}, {filepath.Dir(executable), executableErr}, {cpu, cpuErr}} {
		if path := filepath.Join(place.folder, libraryName()); place.err == nil && exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func libraryName() string {
	if runtime.GOOS == "darwin" {
		return "libonnxruntime." + Version + ".dylib"
	}
	return "libonnxruntime.so." + Version
}
