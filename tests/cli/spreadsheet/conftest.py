import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def recalculate(tmp_path_factory):
    """A function that has LibreOffice calculate a folder of workbooks, and returns the folder of results.

    Starting LibreOffice is the slow part, so each test module converts all its workbooks at once.
    """
    program = shutil.which("soffice")
    if program is None:
        pytest.skip("LibreOffice (soffice) is not installed")
    profile = tmp_path_factory.mktemp("profile")

    def convert(folder):
        results = tmp_path_factory.mktemp("calculated")
        options = [f"-env:UserInstallation={profile.as_uri()}", "--headless", "--convert-to", "xlsx"]
        command = [program, *options, "--outdir", results, *sorted(folder.glob("*.xlsx"))]
        subprocess.run(command, check=True, capture_output=True, timeout=600)
        return results

    return convert
