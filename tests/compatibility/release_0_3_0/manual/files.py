from bayes_core import read_table

content = """Clinic visits

id;weight;fee
00123;61,5;1.200 €
00124;n/a;950 €
Source: the clinic
""".encode()

frame = read_table(content)  # or a path
assert frame["id"].tolist() == ["00123", "00124"]
assert frame["fee"].tolist() == [1200, 950]
print(*frame.attrs["notes"], sep="\n")

frame = read_table(content, types={"id": "number"}, logs=["fee"])
assert list(frame.columns) == ["id", "weight", "fee", "log(fee)"]
