import os
import subprocess
import sys


def test_output_survives_being_redirected_under_a_windows_code_page():
    command = [sys.executable, "-m", "boneage", "interpret", "--bone-age=9y", "--age=10y2m", "--sex=male"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "−" in printed.decode()
