import os
import subprocess
import sys


def test_loading_the_network_leaves_no_telemetry_in_the_home_folder(tmp_path):
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    script = "from algorithms.analysis import load_models; load_models()"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
