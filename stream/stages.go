package stream

import (
	"context"
	"errors"
	"fmt"
	"hash"
)

// Map returns a Stream of f's result for each item of s.
func Map[A, B any](s Stream[A], f func(A) (B, error)) Stream[B] {
	return func(ctx context.Context, emit func(B) error) error {
		return s(ctx, func(item A) error {
			v, err := f(item)
			if err != nil {
				return err
			}
			return emit(v)
		})
	}
}

// Filter returns a Stream of the items of s for which keep is true.
func Filter[T any](s Stream[T], keep func(T) bool) Stream[T] {
	return func(ctx context.Context, emit func(T) error) error {
		return s(ctx, func(v T) error {
			if !keep(v) {
				return nil
			}
			return emit(v)
		})
	}
}

// FlatMap runs the Stream that f returns for each item of s, one after another.
func FlatMap[A, B any](s Stream[A], f func(A) Stream[B]) Stream[B] {
	return func(ctx context.Context, emit func(B) error) error {
		return s(ctx, func(item A) error { return f(item)(ctx, emit) })
	}
}

// Take returns a Stream of the first n items of s. It stops s as soon as it has
// passed on the last of them, without waiting for another.
func Take[T any](s Stream[T], n int) Stream[T] {
	require(n >= 0, "Take: negative count")
	return func(ctx context.Context, emit func(T) error) error {
		if n == 0 {
			return nil
		}
		// An error of this run's own, so that no other Take can mistake it.
		enough := fmt.Errorf("%w", ErrAborted)
		left := n
		err := s(ctx, func(v T) error {
			if left > 0 {
				if err := emit(v); err != nil {
					return err
				}
				left--
			}
			if left == 0 {
				return enough
			}
			return nil
		})
		_, panicked := errors.AsType[*PanicError](err)
		if errors.Is(err, enough) && !panicked {
			return nil
		}
		return err
	}
}

// Tap shows each item to f before passing it on. An error from f ends the stream.
func Tap[T any](s Stream[T], f func(T) error) Stream[T] {
	return Map(s, func(v T) (T, error) { return v, f(v) })
}

// Hash writes each chunk to h before passing it on. Read the sum after the stream
// has returned.
func Hash(s Stream[[]byte], h hash.Hash) Stream[[]byte] {
	return Tap(s, func(chunk []byte) error {
		_, err := h.Write(chunk)
		return err
	})
}
