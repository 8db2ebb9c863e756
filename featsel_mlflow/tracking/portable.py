"""Code that also runs as a script in the caller's Python, whatever its MLflow. It imports none of ours."""

import logging
import os
import secrets
import sys
from pathlib import Path
from threading import Thread

PROBE_SECONDS = 60  # a server or database may have to wake up; one that is not there refuses at once


def is_database(uri: str) -> bool:
    return uri.partition(":")[0].partition("+")[0] in ("sqlite", "postgresql", "mysql", "mssql")


def schema_state(uri: str) -> str:
    """Whether the database's store is "absent", "current" for this MLflow, or "foreign" to it."""
    import mlflow.store
    import sqlalchemy
    from alembic.migration import MigrationContext
    from alembic.script import ScriptDirectory

    patience = {"connect_timeout": PROBE_SECONDS} if uri.startswith(("postgresql", "mysql")) else {}
    engine = sqlalchemy.create_engine(uri, connect_args=patience)
    try:
        if not sqlalchemy.inspect(engine).has_table("experiments"):
            return "absent"
        with engine.connect() as connection:
            revision = MigrationContext.configure(connection).get_current_revision()
    finally:
        engine.dispose()
    migrations = ScriptDirectory(str(Path(mlflow.store.__file__).with_name("db_migrations")))
    return "current" if revision == migrations.get_current_head() else "foreign"


def serve(uri: str) -> None:
    """Print a secret address, and serve MLflow's API there until standard input closes."""
    if is_database(uri) and schema_state(uri) != "current":
        sys.exit("the store was not made by that version.")
    from mlflow.server import app
    from werkzeug.exceptions import NotFound
    from werkzeug.middleware.dispatcher import DispatcherMiddleware
    from werkzeug.serving import make_server

    logging.disable(logging.INFO)
    secret = f"/{secrets.token_hex()}"  # other users of this machine can reach the port
    server = make_server("127.0.0.1", 0, DispatcherMiddleware(NotFound(), {secret: app}))
    Thread(target=server.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{server.port}{secret}", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    serve(os.environ["MLFLOW_TRACKING_URI"])
