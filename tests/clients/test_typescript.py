import os
import shutil
import subprocess
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "clients" / "typescript"

pytestmark = [
    pytest.mark.skipif(not shutil.which("npm"), reason="Node is not installed"),
    pytest.mark.skipif(
        not (FOLDER / "node_modules").is_dir(),
        reason="Node packages are missing: run `npm ci` in clients/typescript",
    ),
]


@pytest.mark.parametrize("script", ["check", "test"], ids=["its types match the schema", "it works"])
def test_the_typescript_client(service, script):
    env = os.environ | {
        "MIXMETER_URL": service.url,
        "MIXMETER_API_KEY": service.key,
        "npm_config_update_notifier": "false",
    }
    done = subprocess.run(
        ["npm", "run", script], cwd=FOLDER, env=env, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
