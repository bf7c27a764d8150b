"""The page behind `aiconv serve`. The command is public, and these modules and routes are not."""

__all__: list[str] = []
