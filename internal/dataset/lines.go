package dataset

import (
	"bufio"
	"errors"
	"fmt"
	"io"
)

// maxRowBytes bounds the memory that one row can take.
const maxRowBytes = 16 << 20

var (
	errTooLong = fmt.Errorf("is longer than %d MiB", maxRowBytes>>20)
	errNotUTF8 = errors.New("is not UTF-8: save or export the file as UTF-8")
)

// appendLine appends the next line, with its end, to buffer. It passes over a line that is too long
// and returns errTooLong. It returns io.EOF only when nothing was left.
func appendLine(buffer []byte, in *bufio.Reader) ([]byte, error) {
	for size := 0; ; {
		part, err := in.ReadSlice('\n')
		if size += len(part); size <= maxRowBytes {
			buffer = append(buffer, part...)
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case size > maxRowBytes:
			return buffer, errTooLong
		case errors.Is(err, io.EOF) && size > 0:
			return buffer, nil
		default:
			return buffer, err
		}
	}
}
