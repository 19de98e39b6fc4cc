from simulation.energyplus.engine.error_file import ErrorFile

CONVERGENCE = """\
   ** Severe  ** CheckWarmupConvergence: Zone="{zone}" did not converge after {days} warmup days.
   **   ~~~   ** See the .eio file.
   **   ~~~   ** ..Max Temp Comparison - {result} Convergence
"""
RECURRING = """\
   ************* ===== Recurring Error Summary =====
   *************  ** Severe  ** Plant temperatures are too cold in Loop=CHILLED WATER
   *************  **   ~~~   **   This error occurred 96 total times;
   *************
   *************  ** Warning ** Iteration limit exceeded
"""
LOCATION = """\
   ** Warning ** Weather file location will be used rather than entered (IDF) Location object.
   **   ~~~   ** ..Weather File Location={city}
   ** Warning ** CheckUsedConstructions: There are 15 nominally unused constructions in input.
"""


def test_severe_errors_differing_in_names_and_numbers_are_grouped():
    north = CONVERGENCE.format(zone="NORTH", days=2, result="Pass")
    south = CONVERGENCE.format(zone="SOUTH", days=25, result="Fail")
    (message,) = ErrorFile(north + south).engine_messages
    assert message.text.startswith('CheckWarmupConvergence: Zone="NORTH" did not converge')
    assert message.text.endswith("(and 1 similar)")
    assert message.group_key == ErrorFile(south).engine_messages[0].group_key


def test_severe_errors_with_different_causes_are_not_grouped():
    text = "".join(
        f'   ** Severe  ** Coil="A"\n   **   ~~~   ** {cause}\n'
        for cause in ("Curve not found.", "Capacity is zero.")
    )
    assert len(ErrorFile(text).engine_messages) == 2


def test_recurring_severe_errors_are_parsed():
    assert [message.text for message in ErrorFile(RECURRING).engine_messages] == [
        "Plant temperatures are too cold in Loop=CHILLED WATER This error occurred 96 total times;"
    ]


def test_location_warnings_are_distinct_and_other_warnings_are_skipped():
    (chicago,) = ErrorFile(LOCATION.format(city="CHICAGO")).engine_messages
    (tampa,) = ErrorFile(LOCATION.format(city="TAMPA")).engine_messages
    assert chicago.category == "location"
    assert chicago.group_key != tampa.group_key
