import json
import shutil
import subprocess
import sys
import zipfile

from runtime import SOURCE, RuntimeTest, write


class BuildTest(RuntimeTest):
    def setUp(self):
        self.index = self.scratch()
        with zipfile.ZipFile(self.index / "word-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr("word.py", "WORD = 'installed'")
            wheel.writestr(
                "word-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: word\nVersion: 1\n"
            )
            wheel.writestr("word-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr("word-1.dist-info/RECORD", "word.py,,\n")

    def build(self, code, earlier=None):
        directory = self.scratch()
        if earlier:
            shutil.copytree(earlier, directory / "source.cache")
        env = {
            "SRC_PKG": write(directory / "source", code),
            "DEPLOY_PKG": directory / "deploy",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": self.index,
        }
        command = [sys.executable, SOURCE / "builder/build"]
        return env["DEPLOY_PKG"], subprocess.run(command, env=env, capture_output=True, text=True)

    def test_copies_a_lone_file(self):
        self.assertEqual(self.build("code")[0].read_text(), "code")

    def test_installs_requirements_inside_an_enclosing_folder(self):
        target, result = self.build(
            {
                "app/requirements.txt": "\ufeffword\r\n",
                "app/main.py": "import word\ndef main(): return word.WORD",
                "__MACOSX/._app": "",
            }
        )
        self.assertEqual(result.returncode, 0, result.stdout)
        for entry_point, uid in (("main.main", "a"), ("app.main.main", "a"), ("", target.name)):
            runtime = self.start()
            load = {
                "filepath": str(target),
                "functionName": entry_point,
                "FunctionMetadata": {"uid": uid},
            }
            self.assertEqual(runtime.call("POST", "/v2/specialize", json.dumps(load)), (202, ""))
            reply = runtime.call(headers={"X-Fission-Function-Uid": uid})
            self.assertEqual(reply, (200, "installed"))

    def test_a_change_of_code_reuses_the_dependencies_and_nothing_else(self):
        first, result = self.build({"old/requirements.txt": "word", "old/secret.py": ""})
        self.assertIn("Successfully installed word", result.stdout)
        self.assertEqual((first.parent / "source.log").read_text(), result.stdout)

        code = {"requirements.txt": "word\r\n", "main.py": ""}
        second, _ = self.build(code, first)
        third, result = self.build(code, second)
        self.assertRegex(result.stdout, "^reused the dependencies.*\n$")
        self.assertCountEqual(
            [entry.name for entry in third.iterdir()],
            [*code, "word.py", "word-1.dist-info", ".fission-dependencies.json"],
        )

        (third / "word.py").write_text("damaged")
        repaired, _ = self.build(code, third)
        self.assertEqual((repaired / "word.py").read_text(), "WORD = 'installed'")

    def test_a_file_of_the_source_is_never_taken_for_a_dependency(self):
        first, result = self.build({"requirements.txt": "word", "word.py": "mine", "pip.py": "!"})
        self.assertIn("take the place of the dependencies' word.py", result.stdout)
        self.assertEqual((first / "word.py").read_text(), "mine")
        second, _ = self.build({"requirements.txt": "word"}, first)
        self.assertEqual((second / "word.py").read_text(), "WORD = 'installed'")

    def test_fails_with_pips_message_on_stdout(self):
        _, result = self.build({"requirements.txt": "absent"})
        self.assertEqual(result.returncode, 1)
        self.assertIn("No matching distribution found for absent", result.stdout)

    def test_reads_requirements_in_utf16(self):
        target, result = self.build({"requirements.txt": "word\r\n".encode("utf-16")})
        self.assertTrue((target / "word.py").is_file(), result.stdout)

    def test_explains_slips(self):
        for code, status, message in (
            ({"requirements.txt": "word\n# é".encode("latin-1")}, 1, "line 2 of requirements.txt"),
            ({"requirements.txt": "word".encode("utf-16-le")}, 1, "save it as UTF-8"),
            ({"Requirements.txt.txt": ""}, 0, "nothing was installed.* not Requirements.txt.txt"),
            ({"README": "", "app/requirements.txt": ""}, 0, "not app/requirements.txt"),
            ({"main.py": "", "requests_log.txt": ""}, 0, "^$"),
        ):
            with self.subTest(message):
                _, result = self.build(code)
                self.assertEqual(result.returncode, status)
                self.assertRegex(result.stdout, message)
