"""Steps, plans and their store. Nothing here knows about translation."""
