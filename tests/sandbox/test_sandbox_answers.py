import pytest

# fmt: off
KNOWN = [
    ("find_city", {"city": "Londres"}, {"country": "GB", "timezone": "Europe/London", "latitude": 51.51}),
    ("find_city", {"city": " MÜNCHEN "}, {"country": "DE"}),
    ("find_city", {"city": "パリ"}, {"country": "FR"}),
    ("find_city", {"city": "Valencia, España"}, {"timezone": "Europe/Madrid"}),
    ("find_city", {"city": "Portland, Maine"}, {"timezone": "America/New_York"}),
    ("find_city", {"city": "Washington, D.C."}, {"timezone": "America/New_York"}),
    ("nearest_city", {"latitude": 53.96, "longitude": -1.08}, {"city": "York", "country": "GB"}),
    ("nearest_city", {"latitude": 40.97, "longitude": -5.66}, {"city": "Salamanca, ES"}),
    ("city_distance", {"origin": "London", "destination": "Paris"}, {"distance_km": 344}),
    ("trip_distance", {"from_city": "Londres", "to_city": "París"}, {"km": 344}),
    ("find_capital", {"country": "le Sénégal"}, {"city": "Dakar"}),
    ("find_capital", {"country": "Ujerumani"}, {"city": "Berlin"}),
    ("find_capital", {"country": "El Salvador"}, {"city": "San Salvador"}),
    ("country_size", {"country": "lie"}, {"area_km2": 160}),
    ("country_currency", {"country": "Croatie"}, {"currency": "EUR", "currency_name": "Euro"}),
    ("local_currency", {"nation": "EE. UU."}, {"currency_code": "USD", "currency_name": "US Dollar"}),
    ("local_currency", {"nation": "Bhutan"}, {"currency_code": "BTN"}),
    ("utc_offset", {"timezone": "america/new york", "date": "2026-07-04"}, {"utc_offset": "-04:00"}),
    ("utc_offset", {"timezone": "Asia/Kathmandu", "date": "2026-01-01"}, {"utc_offset": "+05:45"}),
    ("time_difference", {"origin": "London", "destination": "Mumbai", "date": "2026-01-10"},
     {"hours": 5.5, "ahead": "Mumbai", "behind": "London"}),
    ("time_difference", {"origin": "Paris", "destination": "Boston", "date": "2026-03-15"},
     {"hours": 5, "ahead": "Paris"}),
    ("time_difference", {"origin": "Paris", "destination": "Rome", "date": "2026-03-15"},
     {"hours": 0, "ahead": None}),
    ("daylight_hours", {"latitude": 51.51, "date": "2026-06-21"}, {"daylight_hours": 16.6}),
    ("daylight_hours", {"latitude": 90, "date": "2026-12-21"}, {"daylight_hours": 0}),
    ("days_between", {"start": "2024-02-01", "end": "2024-03-01"}, {"days": 29}),
    ("next_holiday", {"country": "Japon", "date": "2026-12-24"}, {"date": "2027-01-01", "holiday": "元日"}),
    ("count_workdays", {"country": "DE", "start": "2025-12-22", "end": "2026-01-02"}, {"workdays": 7}),
    ("count_workdays", {"country": "Egypt", "start": "2026-02-06", "end": "2026-02-08"}, {"workdays": 1}),
    ("convert_unit", {"value": 212, "from_unit": "°F", "to_unit": "grados Celsius"}, {"result": 100}),
    ("convert_unit", {"value": 32, "from_unit": "Fahrenheit", "to_unit": "°C"}, {"result": 0}),
    ("convert_unit", {"value": 1, "from_unit": "pouce", "to_unit": "m"}, {"result": 0.0254}),
    ("convert_unit", {"value": 2, "from_unit": "kilometres", "to_unit": "metres"}, {"result": 2000}),
    ("convert_unit", {"value": 1, "from_unit": "ha", "to_unit": "m²"}, {"result": 10000}),
    ("convert_unit", {"value": 10, "from_unit": "kilos", "to_unit": "lbs"}, {"result": 22.05}),
    ("check_phone", {"number": "+1 (416) 555-0178"}, {"valid": True, "country": "CA"}),
    ("check_phone", {"number": "+33 1 23"}, {"valid": False, "country": None}),
    ("proximo_festivo", {"comunidad": "cataluna", "fecha": "2025-09-01"}, {"fecha": "2025-09-11"}),
    ("dia_semana", {"fecha": "1992-07-25"}, {"dia": "sábado"}),
    ("jour_semaine", {"date": "1789-07-14"}, {"jour": "mardi"}),
    ("date_republicaine", {"date": "1794-07-27"}, {"date_republicaine": "9 thermidor an 2"}),
    ("date_republicaine", {"date": "1792-09-22"}, {"date_republicaine": "1er vendémiaire an 1"}),
    ("date_republicaine", {"date": "1795-09-22"}, {"date_republicaine": "6e jour complémentaire an 3"}),
    ("iban_pruefen", {"iban": "de89 3704 0044 0532 0130 00"}, {"gueltig": True, "blz": "37040044"}),
    ("iban_pruefen", {"iban": "DE88370400440532013000"}, {"gueltig": False}),
    ("bank_suchen", {"blz": "370 400 44"}, {"bank": "Commerzbank"}),
    ("iban_berechnen", {"blz": "37040044", "kontonummer": "532013000"}, {"iban": "DE89370400440532013000"}),
    ("to_wareki", {"date": "1989-01-07"}, {"wareki": "昭和64年1月7日"}),
    ("to_wareki", {"date": "1989-01-08"}, {"wareki": "平成元年1月8日", "weekday": "日曜日"}),
    ("to_seireki", {"era": "大正", "era_year": 13}, {"year": 1924, "eto": "甲子"}),
    ("to_hijri", {"date": "2024-03-11"}, {"hijri_date": "1 رمضان 1445"}),
    ("ramadan_start", {"hijri_year": 1446}, {"date": "2025-03-01", "days": 29}),
    ("qibla_direction", {"latitude": 51.51, "longitude": -0.13}, {"degrees_from_north": 119}),
]

PLACES = [
    ("find_city", {"city": "Odessa"}, {"place": "Odessa, Texas, United States"}),
    ("find_city", {"city": "Odessa, UA"}, {"place": "Odesa, Ukraine", "country": "UA"}),
    ("find_city", {"city": "Odessa, US"}, {"place": "Odessa, Texas, United States", "country": "US"}),
    ("city_distance", {"origin": "Odessa, Ukraine", "destination": "Odessa, US"},
     {"origin_place": "Odesa, Ukraine", "destination_place": "Odessa, Texas, United States"}),
    ("trip_distance", {"from_city": "Odessa, US", "to_city": "Londres"},
     {"from_place": "Odessa, Texas, United States", "to_place": "London, United Kingdom"}),
    ("time_difference", {"origin": "Odessa, Ukraine", "destination": "Odessa, US", "date": "2026-01-15"},
     {"origin_place": "Odesa, Ukraine", "destination_place": "Odessa, Texas, United States", "hours": 8}),
    ("find_capital", {"country": "Ujerumani"}, {"place": "Germany"}),
    ("country_size", {"country": "lie"}, {"place": "Liechtenstein"}),
    ("country_currency", {"country": "Croatie"}, {"place": "Croatia"}),
    ("local_currency", {"nation": "EE. UU."}, {"place": "United States"}),
    ("next_holiday", {"country": "Japon", "date": "2026-12-24"}, {"place": "Japan"}),
    ("count_workdays", {"country": "DE", "start": "2026-01-01", "end": "2026-01-02"}, {"place": "Germany"}),
    ("proximo_festivo", {"comunidad": "Euskadi", "fecha": "2026-01-01"}, {"lugar": "País Vasco, España"}),
]

REFUSED = [
    ("find_city", {"city": "Odessa, Japan"}, "No city"),
    ("find_city", {"city": "Qwxzville"}, "No city"),
    ("find_capital", {"country": "Antarctica"}, "no capital"),
    ("country_size", {"country": ""}, "No country"),
    ("utc_offset", {"timezone": "Mars/Olympus", "date": "2026-01-01"}, "IANA"),
    ("days_between", {"start": "86400", "end": "2026-01-01"}, "start (First date as YYYY-MM-DD)"),
    ("next_holiday", {"country": "France", "date": "1999-12-31"}, "from 2000 to 2050"),
    ("count_workdays", {"country": "FR", "start": "2026-01-01", "end": "2030-01-01"}, "366 days"),
    ("convert_unit", {"value": 1, "from_unit": "kg", "to_unit": "km"}, "the same thing"),
    ("convert_unit", {"value": 1, "from_unit": "2*m", "to_unit": "km"}, "No unit"),
    ("check_phone", {"number": "020 7946 0123"}, "international"),
    ("proximo_festivo", {"comunidad": "Jalisco", "fecha": "2026-01-01"}, "Elija entre: Andalucía"),
    ("dia_semana", {}, "Parámetro ausente o no válido: fecha"),
    ("jour_semaine", {"date": "14/07/2026"}, "AAAA-MM-JJ"),
    ("bank_suchen", {"blz": "99999999"}, "keine Bank"),
    ("to_seireki", {"era": "平成", "era_year": 32}, "平成は31年までです"),
    ("to_hijri", {"date": "1900-01-01"}, "1924-08-01"),
]
# fmt: on

ODD_VALUES = ["", " ", ",", "0", "-1", "90", "nan", "1e999", "²", "a\0b", "😀", "x" * 101, "AQ", "°C"]
ODD_VALUES += ["0001-01-01", "9999-12-31", "2050-12-31", "2026-02-30"]


@pytest.mark.parametrize(("name", "arguments", "expected"), KNOWN + PLACES)
def test_known_answers(call, name, arguments, expected):
    result = call(name, **arguments).json()
    assert {key: result.get(key) for key in expected} == expected


@pytest.mark.parametrize(("name", "arguments", "message"), REFUSED)
def test_a_bad_value_is_explained(call, name, arguments, message):
    response = call(name, **arguments)
    assert response.is_client_error
    assert message in response.json()["detail"]


@pytest.mark.parametrize("city", ["Portland, Maine", "Columbus, Georgia", "Valencia, ES", "Jamestown, SH"])
def test_a_reported_place_leads_back_to_the_same_city(call, city):
    first = call("find_city", city=city).json()
    assert call("find_city", city=first["place"]).json() == first | {"city": first["place"]}


def test_no_value_causes_a_server_error(operations, call):
    for name, operation in operations.items():
        good = operation["x-toolglot-examples"][0]["arguments"]
        for key in good:
            for value in ODD_VALUES:
                assert call(name, **good | {key: value}).status_code in (200, 400, 422), (name, key, value)


def test_results_feed_other_operations_under_their_own_names(operations, call):
    def follow(known, *names):
        for name in names:
            wanted = [parameter["name"] for parameter in operations[name]["parameters"]]
            known = known | call(name, **{key: known[key] for key in wanted}).json()
        return known

    phoned = {"number": "+506 2212 3456", "date": "2026-07-01"}
    assert follow(phoned, "check_phone", "find_capital", "find_city", "utc_offset")["utc_offset"] == "-06:00"
    city = {"city": "Lyon", "date": "2026-07-01"}
    assert follow(city, "find_city", "next_holiday", "jour_semaine")["jour"] == "mardi"
    assert follow({"city": "القاهرة"}, "find_city", "qibla_direction")["degrees_from_north"] == 136
    assert follow({"iban": "DE89370400440532013000"}, "iban_pruefen", "bank_suchen")["bank"] == "Commerzbank"
