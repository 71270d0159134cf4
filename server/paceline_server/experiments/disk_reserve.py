"""Keeps the server able to say that its disk is full, and to delete runs, when it is."""

import shutil

from django.conf import settings
from django.db import connection

RESERVE_BYTES = 8 * 2**20


def has_room() -> bool:
    return shutil.disk_usage(settings.DATA_FOLDER.runs).free >= 2 * RESERVE_BYTES


def top_up_reserve() -> None:
    """Keep unused pages inside SQLite's file and its log, where whatever fills the disk cannot take them."""
    if connection.vendor != "sqlite" or not has_room():
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
        if cursor.fetchone()[0] < RESERVE_BYTES / 2:
            cursor.execute(f"CREATE TABLE IF NOT EXISTS disk_reserve AS SELECT randomblob({RESERVE_BYTES})")
            cursor.execute("DROP TABLE disk_reserve")
