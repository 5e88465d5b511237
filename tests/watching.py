"""A list that grows whenever JAX compiles, or fetches a compiled program from its cache on disk."""

import jax

compilations = []
jax.monitoring.register_event_duration_secs_listener(
    lambda event, seconds, **_: compilations.append(event) if "backend_compile" in event else None
)
