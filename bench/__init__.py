"""Every path that users call, beside its fastest peer. `docs/benchmarks.md` says how to run it."""
