from paceline.cli import app

app(prog_name="paceline")
