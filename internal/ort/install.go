package ort

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// Build is one of Microsoft's builds of the runtime, by the name of its Python package.
type Build string

// The builds.
const (
	CPU Build = "onnxruntime"
	GPU Build = "onnxruntime-gpu"
)

// wheelPython picks one wheel of several. The shared library in them does not depend on Python.
const wheelPython = "3.12"

type wheel struct{ platform, sha256 string }

func (w wheel) fileName(build Build) string {
	python := "cp" + strings.ReplaceAll(wheelPython, ".", "")
	return strings.Join([]string{strings.ReplaceAll(string(build), "-", "_"), Version, python, python, w.platform}, "-") + ".whl"
}

var wheels = map[Build]map[string]wheel{
	CPU: {
		"linux/amd64":  {"manylinux_2_28_x86_64", "1f3dea47f2f0e5117c2404cea7d21fd253ae7836a3bf167a501cdfbb2600d536"},
		"linux/arm64":  {"manylinux_2_28_aarch64", "0b9a492176886992e0e875f06bc0367e333f5fff11711a2d642e18b02f3009cc"},
		"darwin/arm64": {"macosx_14_0_arm64", "96dd2564b10ea7153ad9c207e7cd8e5917cb3ba521e0e0a62ac03486fdc8d56c"},
	},
	GPU: {
		"linux/amd64": {"manylinux_2_28_x86_64", "05d548956197b9d01f59b625de740e0d6be3593f874e241a12dc0362650ecdf7"},
		"linux/arm64": {"manylinux_2_34_aarch64", "a0f1725c5a6d1ef82d63498b5ebc25e2c90c9560e91dc76db9be4a49162d4d33"},
	},
}

// CacheFolder returns the folder in the user's cache where [Load] looks for the build.
func (b Build) CacheFolder() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "byline", string(b)+"-"+Version), err
}

// IsMetBy reports whether library is there and can do all that the build can.
func (b Build) IsMetBy(library string) bool {
	return exists(library) && (b == CPU || exists(filepath.Join(filepath.Dir(library), "libonnxruntime_providers_cuda.so")))
}

// Install puts the build's libraries and licences in folder, unless they are there, and returns the
// path to give to [Load]. pip fetches the wheel and checks its hash, so pip's settings for mirrors
// and proxies apply. Its output goes to progress.
func Install(ctx context.Context, build Build, folder string, progress io.Writer) (string, error) {
	library := filepath.Join(folder, libraryName())
	if build.IsMetBy(library) {
		return library, nil
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	w, ok := wheels[build][platform]
	if !ok {
		return "", fmt.Errorf("there is no %s package for %s: build ONNX Runtime %s and name it with --ort-lib", build, platform, Version)
	}
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(folder, ".download-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	file, err := download(ctx, build, w, staging, progress)
	if err != nil {
		return "", err
	}
	return library, unpack(file, staging, folder)
}

func download(ctx context.Context, build Build, w wheel, staging string, progress io.Writer) (string, error) {
	requirements := filepath.Join(staging, "requirements.txt")
	if err := os.WriteFile(requirements, fmt.Appendf(nil, "%s==%s --hash=sha256:%s\n", build, Version, w.sha256), 0o600); err != nil {
		return "", err
	}
	pip := exec.CommandContext(ctx, "python3", "-m", "pip", "download", "--disable-pip-version-check", "--no-deps",
		"--only-binary=:all:", "--python-version="+wheelPython, "--platform="+w.platform,
		"--require-hashes", "--requirement", filepath.Base(requirements), "--dest", ".")
	pip.Dir = staging // python3 -m would import from the present folder
	pip.Stdout, pip.Stderr = progress, progress
	if err := pip.Run(); err != nil {
		return "", fmt.Errorf("pip could not fetch %s %s (%w): it needs python3 with pip (Debian: python3-pip) and a package index; "+
			"or name a copy of the library with --ort-lib", build, Version, cmp.Or(ctx.Err(), err))
	}
	return filepath.Join(staging, w.fileName(build)), nil
}

// unpack moves each file into folder whole, and the main library last: it marks a finished install.
func unpack(wheelFile, staging, folder string) error {
	archive, err := zip.OpenReader(wheelFile)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, file := range archive.File {
		name := installedName(file.Name)
		if name == "" {
			continue
		}
		if err := extract(file, filepath.Join(staging, name)); err != nil {
			return err
		}
		if name != libraryName() {
			if err := os.Rename(filepath.Join(staging, name), filepath.Join(folder, name)); err != nil {
				return err
			}
		}
	}
	return os.Rename(filepath.Join(staging, libraryName()), filepath.Join(folder, libraryName()))
}

// installedName returns the name under which a file of the wheel is kept, or "".
func installedName(name string) string {
	switch base := path.Base(name); {
	case name == "onnxruntime/LICENSE", name == "onnxruntime/ThirdPartyNotices.txt":
		return "onnxruntime-" + base
	case strings.HasPrefix(base, "libonnxruntime") && !strings.Contains(base, "tensorrt"):
		return base
	}
	return ""
}

func extract(file *zip.File, target string) error {
	in, err := file.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.Create(target)
	if err != nil {
		return err
	}
	_, err = out.ReadFrom(in)
	return errors.Join(err, out.Close())
}
