"""SQLite connections, migrations, backups and checks of the database file."""
