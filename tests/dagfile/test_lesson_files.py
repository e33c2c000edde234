"""The DAG files that learners read, and the solutions that they are shown, in real Airflow."""

from tests.dagfile.real import load_each, write
from tests.lessons import everything
from trigger_lab.course.cases import read
from trigger_lab.course.lessons import lessons


def test_real_airflow_imports_each_with_the_same_graph(airflow_python, tmp_path):
    texts = {
        f"{part}_{each.name.replace('.', '_')}": text
        for each in (each for number in lessons() for each in everything(number))
        for part in ("dag", "solution")
        if isinstance(text := getattr(each, part, None), str)
    }
    paths = write(tmp_path, texts)
    dags_in = load_each(paths.values(), airflow_python("3.4"))
    assert len(texts) > 50
    for name, text in texts.items():
        real = dags_in(paths[name])
        assert not any("own reader" in note for dag in real.values() for note in dag.caveats), name
        ours = {dag.dag_id: set(dag.graph.edges) for dag in read(text)}
        assert {dag_id: set(dag.graph.edges) for dag_id, dag in real.items()} == ours, name
