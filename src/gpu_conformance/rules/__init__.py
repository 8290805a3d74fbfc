"""The rules that hold during every case. Events go in and violations come out, the same live and from a file."""
