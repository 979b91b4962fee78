import os
import sys
from unittest import mock

from runtime import SOURCE, RuntimeTest, write

sys.path.append(str(SOURCE / "builder"))
from requirements import DependsOnSourceError, digest_inputs


class RequirementsTest(RuntimeTest):
    def digest(self, requirements, **files):
        with mock.patch.dict(os.environ, files.pop("env", {}), clear=True):
            return digest_inputs(write(self.scratch(), {"requirements.txt": requirements, **files}))

    def test_how_the_file_was_saved_does_not_count(self):
        for same in (
            "\ufeffa\r\nb==1\r\n",
            "a\r\nb==1".encode("utf-16"),
            "# mine \\\na  # why\n\nb\\\n==1",
        ):
            self.assertEqual(self.digest(same, code=""), self.digest("a\nb==1"), same)

    def test_included_files_and_settings_count(self):
        def digest(pin, **env):
            files = {"deps/base": "--constraint=../pins\na", "pins": pin}
            return self.digest("-r deps/base", env=env, **files)

        digests = [digest("a==1"), digest("a==2"), digest("a==1", PIP_INDEX_URL="https://other")]
        self.assertEqual(len(set(digests)), 3)
        self.assertEqual(digests[0], digest("a==1"))

    def test_remote_requirements_have_a_digest(self):
        lines = [
            "zope.interface",
            "Requests[socks, security] >= 2.8.1, == 2.8.* ; python_version < '4'",
            "a==1.0+cpu \\\n  --hash=sha256:00 \\\n  --hash=sha256:11",
            "a==1 ; sys_platform == 'linux' --hash=sha256:00",
            "a @ git+https://example.com/a.git@v1",
            "https://example.com/a-1-py3-none-any.whl",
            "--extra-index-url https://example.com/simple --pre",
            "--only-binary :all:",
        ]
        self.assertEqual(len({self.digest(line) for line in lines}), len(lines))

    def test_what_may_name_the_source_has_none(self):
        for line in (
            ".",
            "./lib",
            "lib/a",
            "-e .",
            "a-1-py3-none-any.whl",
            "a.tar.gz",
            "a @ file:///packages/a",
            "a @ git+file:///packages/a",
            "-f wheels",
            "${LOCAL}",
            "-r https://example.com/requirements.txt",
            "-r absent.txt",
            "-r requirements.txt",
        ):
            with self.subTest(line), self.assertRaises(DependsOnSourceError):
                self.digest(line)
        with self.assertRaises(DependsOnSourceError):
            self.digest("a", pins="a==1", env={"PIP_CONSTRAINT": "pins"})
