import threading

from memaudit import limits
from memaudit.reporting.formats import html
from memaudit.runtime.parallel import meanwhile


def test_the_work_runs_beside_the_block_and_ends_with_it():
    begun, done = threading.Event(), []
    with limits(threads=2), meanwhile(lambda: done.append(begun.wait(60))):
        begun.set()
    assert done == [True]


def test_a_single_thread_does_nothing_ahead():
    done = []
    with limits(threads=1), meanwhile(lambda: done.append(True)):
        pass
    assert not done


def test_the_templates_that_are_compiled_ahead_exist():
    """`meanwhile` would drop the error."""
    html.compile_audit_page()
    assert "audit.html" in {name for _, name in html._environment(html._ROOMS[0]).cache}
