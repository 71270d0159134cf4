#!/usr/bin/env python
"""Django's command line. It works on the data folder that PACELINE_DATA_DIR names, or on the default one."""

import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "paceline_server.settings")
    execute_from_command_line(sys.argv)
