from crosscount.harness.reduction.report import format_portable_command


def test_a_portable_command_has_no_directory_of_this_machine():
    command = ["/opt/my tools/java", "-cp", "/a/b.jar:/c.jar", "--log=/a/d", "./program/main", "http://e/f"]
    assert format_portable_command(command) == "java -cp b.jar:c.jar --log=d ./program/main http://e/f"
