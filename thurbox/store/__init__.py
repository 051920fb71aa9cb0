"""The SQLite store: models, migrations and the change feed."""
