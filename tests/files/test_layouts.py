"""Made-up tables in the shapes of public data sets: each is read rightly, or refused with advice that then is."""

import re
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import dpppo
from dpppo import InputError
from dpppo.cli.arguments import overrides
from dpppo.core.table import printable
from dpppo.files.sites import read_sites_m
from dpppo.training.configure import load_settings
from dpppo.training.run_folder import RunFolder

RADIO = {"channel_bandwidth_hz": 1e6, "ap_power_w": 0.1, "channels": 3, "reference_power_dbm": 20}
RSSI, RSRP, LOSS = ({"values": kind} for kind in ("rssi_dbm", "rsrp_dbm", "path_loss_db"))

DRIVE = """time,lat,lon,cell_id,rsrp,rsrq,rssi
09:00:01,10.0001,20.0001,41,-84,-9,-55
09:00:02,10.0002,20.0003,41,-91,-12,-60
09:00:03,10.0004,20.0004,57,-88,-10,-58"""
NEIGHBOURS = """time,lat,lon,cell_id,pci,rsrp,rsrq,sinr,n1_pci,n1_rsrp,n1_rsrq,n2_pci,n2_rsrp
1,-33.9,151.2,9001,41,-84,-9,10,57,-80,-12,,
2,-33.9,151.2,9002,57,-88,-9,10,41,-95,-12,57,-101"""
G_NET_TRACK = """Timestamp;Longitude;Node;CellID;Level;Qual;LTERSSI;PSC;NCellid1;NCell1;NRxLev1;NQual1;NCell2;NRxLev2
2020.01.01_10.00.00;-73.9;10;1;-90;-10;-60;201;0;305;-88;-12;;
2020.01.01_10.00.01;-73.9;11;1;-85;-10;-61;305;0;201;-99;-12;77;-110"""
UNNAMED_NEIGHBOUR = """Timestamp,Longitude,Latitude,Operatorname,CellID,RSRP,RSRQ,SNR,RSSI,NRxRSRP,NRxRSRQ
16.48.26,-8.51,51.81,A,2,-102,-12,10,-85,-,-
16.48.26,-8.52,51.82,A,2,-101,-12,10,-85,-110.0,-15.0
16.48.27,-8.52,51.82,A,6,-99,-12,7,-87,-100.0,-24"""
FINGERPRINTS = """WAP001,WAP002,WAP003,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,USERID,PHONEID,TIMESTAMP
100,-70,100,-7541.2,4864921.9,2,1,106,2,23,1371713733
-60,-80,100,-7536.6,4864934.2,2,1,106,2,23,1371713691"""
BEACONS = "location,date,b3001,b3002 / O02,11:15:21,-200,-78 / P01,11:15:19,-70,-78 / P01,11:15:17,-200,-76"
SCANS = """timestamp,location,ssid,bssid,frequency,rssi
1,porch,home,a:1,2412,-50
1,porch,home,a:2,2437,-70
2,porch,home,a:2,2437,-72
3,porch,home,a:1,2412,-54
3,porch,home,a:2,2437,-74"""
REPEATED = "location,north,south / porch,-52,-77 / porch,-54,-76 / attic,-80,-49"
ROOMS = "72\t97\t101 / 100\t69\t102 / 86\t91\t102"


def load(text, **options):
    Path("table.csv").write_text(text.replace(" / ", "\n"), encoding="utf-8")
    return dpppo.load("table.csv", **RADIO | options)


def readings(survey):
    """As 'user: AP dB, AP dB; user: …', in dB under 20 dBm for received power and under 0 for path loss."""
    sent_dbm = 20 if "_dbm" in survey.notes[0] else 0
    return "; ".join(
        f"{user}: "
        + ", ".join(f"{ap} {-10 * np.log10(g) - sent_dbm:.4g}" for ap, g in zip(survey.ap_names, row, strict=True) if g)
        for user, row in zip(survey.user_names[0], survey.snapshots[0].gain[..., 0], strict=True)
    )


def advised(error):
    """Each way on that a refusal offers, as options."""
    found = re.findall(r'(--set|--missing|--values) ("[^"]*"|\S+)', str(error))
    return [overrides(shlex.split(value)) if flag == "--set" else {flag[2:]: value} for flag, value in found]


CLEAR = {
    "drive log": (DRIVE, RSRP, "0: 41 84; 1: 41 91; 2: 57 88"),
    "its other measure": (DRIVE, RSSI, "0: 41 55; 1: 41 60; 2: 57 58"),
    "neighbours": (NEIGHBOURS, {}, "0: 41 84, 57 80; 1: 41 95, 57 88"),
    "some of its cells": (NEIGHBOURS, {"aps": "57"}, "0: 57 80; 1: 57 88"),
    "G-NetTrack": (G_NET_TRACK, RSRP, "0: 201 90, 305 88; 1: 77 110, 201 99, 305 85"),
    "mast and sector": (
        "t,Node,CellID,Level / 1,10,1,-90 / 2,11,1,-80 / 3,11,2,-85",
        RSRP,
        "0: 10/1 90; 1: 11/1 80; 2: 11/2 85",
    ),
    "one phone": ("device,time,cell,rsrp / p,1,5,-80 / p,2,6,-90", {}, "0: 5 80; 1: 6 90"),
    "scanner": ("time,pci,rsrp / 1,5,-80 / 1,6,-90 / 2,5,-85 / 2,6,-70", {}, "1: 5 80, 6 90; 2: 5 85, 6 70"),
    "pairs given": (
        "c,v,d,w / 1,-80,2,-90 / 2,-70,1,-99",
        {"columns": "ap:c,rsrp_dbm:v,ap:d,rsrp_dbm:w"},
        "0: 1 80, 2 90; 1: 1 99, 2 70",
    ),
    "scans by time": ("time,bssid,level / 7,a,-50 / 7,b,-70 / 9,a,-80", RSSI, "7: a 50, b 70; 9: a 80"),
    "scans by position": (
        "x,y,floor,mac,rss / 0,0,1,a,-50 / 0,0,1,b,-70 / 0,0,2,a,-80",
        {},
        "0/0/1: a 50, b 70; 0/0/2: a 80",
    ),
    "roles given": ("u,A,-50 / u,B,-70", {"columns": "user:0,ap:1,rssi_dbm:2"}, "u: A 50, B 70"),
    "our form, with more": (
        "userid,ap,rssi_dbm,best_ap,best_rssi / 1,A,-50,A,-49 / 1,B,-70,A,-49",
        {},
        "1: A 50, B 70",
    ),
    "fingerprints": (FINGERPRINTS, RSSI | {"missing": 100}, "0: WAP002 70; 1: WAP001 60, WAP002 80"),
    "a pattern": (FINGERPRINTS, RSSI | {"missing": 100, "aps": "wap*2"}, "0: WAP002 70; 1: WAP002 80"),
    "surveyor": (
        "n,s,userid / -52,100,4 / -80,-49,4",
        RSSI | {"missing": 100, "ignore": "userid"},
        "0: n 52; 1: n 80, s 49",
    ),
    "room number last": ("-64\t-56\t1 / -68\t-57\t1", RSSI, "0: 0 64, 1 56; 1: 0 68, 1 57"),
    "names last": ("n,s,name / -52,-77,porch / -80,-49,attic", RSSI, "porch: n 52, s 77; attic: n 80, s 49"),
    "names after a date": ("date,name,n / 1 May,porch,-52 / 1 May,attic,-80", RSSI, "porch: n 52; attic: n 80"),
    "letters": (
        "user,W,X,Y,Z / u,-52,-77,-15,-200 / v,-88,-49,-70,-75",
        RSSI,
        "u: W 52, X 77, Y 15; v: W 88, X 49, Y 70, Z 75",
    ),
    "cells by number": ("lat,lon,41,57 / -33.91,151.2,-80,-90", RSRP, "0: 41 80, 57 90"),
    "measures of each AP": ("A_rsrp,A_rsrq,A_rssi,B_rsrp / -80,-22,-50,-90", RSRP, "0: A_rsrp 80, B_rsrp 90"),
    "APs named like measures": ("user,AP1,Level 1 / u,-80,-60", RSSI, "u: AP1 80, Level 1 60"),
    "heard once, from close by": ("user,A,B / u,-15,-70 / v,,-80", RSSI, "u: A 15, B 70; v: B 80"),
    "thermometer": ("user,hall,lab,Wärme / u,74,96,21 / v,91,69,23", LOSS, "u: hall 74, lab 96; v: hall 91, lab 69"),
    "a unit and a label": ("user,hall,humidity (%),label / u,74,45,101", LOSS, "u: hall 74"),
    "seconds": ("user,time,hall / u,0.5,74 / v,60.5,80", LOSS, "u: hall 74; v: hall 80"),
    "units": (DRIVE.replace("\n", "\nhh:mm:ss,deg,deg,,dBm,dB,dBm\n", 1), RSRP, "0: 41 84; 1: 41 91; 2: 57 88"),
    "a few units": (DRIVE.replace("\n", "\n,[°],[°],,,,\n", 1), RSRP, "0: 41 84; 1: 41 91; 2: 57 88"),
    "dashes for units": (DRIVE.replace("\n", "\n,-,-,-,-,-,-\n", 1), RSRP, "0: 41 84; 1: 41 91; 2: 57 88"),
    "dashes for an unheard user": ("A,B / -,- / -50,-60", RSSI, "0: ; 1: A 50, B 60"),
    "a user named like a unit": ("user,A / m, / n,-50", RSSI, "m: ; n: A 50"),
    "two users who hear alike": ("user,A,B / u,-60.2,-70 / v,-60.9,-90", RSSI, "u: A 60.2, B 70; v: A 60.9, B 90"),
    "coordinates": ("id,x,y,AP1,AP2 / 7,35,42,74,96", LOSS, "7: AP1 74, AP2 96"),
    "scans that face two ways": (
        "x,y,orientation,A,B / 0,0,N,-50, / 0,0,S,-52, / 1,0,N,,-70 / 1,0,S,,-72",
        RSSI | {"repeats": "mean"},
        "0/0: A 51; 1/0: B 71",
    ),
    "relative gains, one never heard": ("user,A,B,C / u,1e-4,10,0", {"values": "gain"}, "u: A 40, B -10"),
    "linear gains": ("user,wärme,A / u,21,1e-8 / v,22,1e-9", {"values": "gain"}, "u: A 80; v: A 90"),
    "relative gains": ("user,A,B / u,1e-4,10", {"values": "gain"}, "u: A 40, B -10"),
}


@pytest.mark.parametrize("name", CLEAR)
def test_what_is_clear_is_read(name):
    text, options, expected = CLEAR[name]
    assert readings(load(text, **options)) == expected


# What each piece of advice in the refusal gives, in its order.
UNCLEAR = {
    "two measures": (DRIVE, {}, ["0: 41 84; 1: 41 91; 2: 57 88"]),
    "a marker": (FINGERPRINTS, RSSI, ["0: WAP002 70; 1: WAP001 60, WAP002 80"]),
    "no sign": ("x,y,n,s / 1,1,47,72 / 4,2,69,50", RSSI, ["0: n 47, s 72; 1: n 69, s 50"]),
    "repeated rows": (
        REPEATED,
        RSSI,
        [
            "porch #1: north 52, south 77; porch #2: north 54, south 76; attic: north 80, south 49",
            "porch: north 53, south 76.5; attic: north 80, south 49",
        ],
    ),
    "beacons": (
        BEACONS,
        RSSI,
        ["O02: b3002 78; P01 #1: b3001 70, b3002 78; P01 #2: b3002 76", "O02: b3002 78; P01: b3001 70, b3002 77"],
    ),
    "repeated scans": (
        SCANS,
        {},
        ["porch #1: a:1 50, a:2 70; porch #2: a:2 72; porch #3: a:1 54, a:2 74", "porch: a:1 52, a:2 72"],
    ),
    "a room's number": (
        ROOMS,
        LOSS,
        [
            "0: 0 72, 1 97; 1: 0 100, 1 69; 2: 0 86, 1 91",
            "0: 0 72, 1 97, 2 101; 1: 0 100, 1 69, 2 102; 2: 0 86, 1 91, 2 102",
        ],
    ),
    "humidity, beside what is ignored": (
        'user,hall,q,"Luft, feucht" / u,74,5,45 / v,91,5,52 / w,85,5,61',
        LOSS | {"ignore": "q"},
        [
            "u: hall 74; v: hall 91; w: hall 85",
            "u: hall 74, Luft, feucht 45; v: hall 91, Luft, feucht 52; w: hall 85, Luft, feucht 61",
        ],
    ),
    "weather": ("user,hall,temp_f / u,74,70", LOSS, ["u: hall 74", "u: hall 74, temp_f 70"]),
    "a longitude": ("-73.91,-80 / -73.92,-65", RSSI, ["0: 1 80; 1: 1 65", "0: 0 73.91, 1 80; 1: 0 73.92, 1 65"]),
    "letters or coordinates": ("x,y,A / -35,-42,-74", RSSI, ["0: A 74", "0: x 35, y 42, A 74"]),
    "unknown headings": (
        "location,sender,pegel / u,A,-50 / u,B,-70 / v,A,-80",
        RSSI | {"repeats": "mean"},
        ["u: A 50, B 70; v: A 80", "u: pegel 60; v: pegel 80"],
    ),
    "long, with no header": (
        "u,A,-50 / u,B,-70 / v,A,-80",
        RSSI | {"repeats": "mean"},
        ["u: A 50, B 70; v: A 80", "u: 1 60; v: 1 80"],
    ),
    "an unknown place": ("ort,bssid,rssi / u,A,-50 / u,B,-70", {}, ["u: A 50, B 70", "0: A 50; 1: B 70"]),
    "two kinds of id": ("user,mac,gateway,rssi / u,m,A,-50 / u,n,A,-50", {}, ["u: m 50, n 50", "u: A 50"]),
    "each AP's own channel": ("location,bssid,channel,rssi / u,A,1,-50 / u,B,6,-70", {}, ["u: A 50, B 70"]),
    "numbers on top": (
        "m,201,205 / u,60,70",
        LOSS,
        ["u: 201 60, 205 70", "m: 0 201, 1 205; u: 0 60, 1 70"],
    ),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_following_the_advice_gives_the_right_result(name):
    text, options, expected = UNCLEAR[name]
    with pytest.raises(InputError) as refusal:
        load(text, **options)
    assert [readings(load(text, **options | way)) for way in advised(refusal.value)] == expected


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (DRIVE, RSRP | {"ignore": "cell_id"}, "its columns are time, lat.*take it out of ignore"),
        (DRIVE, RSRP | {"ignore": "cellar"}, "ignore names 'cellar'"),
        (DRIVE + "\nTotal,,,,-263,,", RSRP, "line 5, .Total., looks like a summary"),
        ("n,s", RSSI, "a header but no rows"),
        (DRIVE, RSRP | {"aps": "41,58"}, "aps names '58'"),
        (DRIVE, RSRP | {"columns": "user:place"}, "columns names 'place'"),
        (DRIVE, RSRP | {"columns": "usr:time"}, "did you mean 'user'"),
        (DRIVE, RSRP | {"columns": "a,b"}, "pairs of ROLE:COLUMN"),
        (DRIVE, RSRP | {"sheet": "one"}, "for .xlsx files"),
        (DRIVE, RSRP | {"square": True}, "setting for arrays"),
        (REPEATED, RSSI | {"aps": "north,west"}, "aps names 'west'"),
        (REPEATED, RSSI | {"aps": 2}, "a count is for a simulated scenario"),
        ("n,s / -50,-60", RSSI | {"repeats": "mean"}, "which rows to average"),
        ("cell_id,rsrp,other,second / 1,-80,2,-90", {}, "look like rsrp_dbm too.*ignore=second"),
        ("bssid,porch,attic / a,-60,-70 / b,-70,-80", RSSI, "swap its rows and columns"),
        ("e,AP1,AP2 / 0,74,96 / 50,91,69", LOSS, "unclear whether these hold path_loss_db of APs: e"),
        ("user,A,B,q / u,-60,-70,101 / v,-70,-80,140", LOSS, "Is it gain, gain_db or rssi_dbm"),
        ("user,A,B / u,-60,70 / v,-70,-80", RSSI, "line 2 has 70 under AP B.*Correct it"),
        ("user,AP1,AP2,AP3 / u,-60,-65,70 / v,-70,-75,80", RSSI, "line 2 has 70 under AP AP3.*--set ignore=AP3"),
        ("user,ap,gain\n" + "".join(f"u{i},a{i},1e-9\n" for i in range(3000)), {}, "so sparse a table"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals(text, options, cause):
    with pytest.raises(InputError, match=cause):
        load(text, **options)


def test_a_log_keeps_its_serving_cell_and_an_unnamed_neighbour_interferes():
    assert load(NEIGHBOURS).snapshots[0].serving_ap.tolist() == [0, 1]
    survey = load(UNNAMED_NEIGHBOUR, **RSRP)
    assert readings(survey) == "0: 2 102; 1: 2 101; 2: 6 99"
    np.testing.assert_allclose(survey.snapshots[0].external_w[:, 0], np.array([0, 1e-13, 1e-12]) * 0.1 / 3)


def test_a_frequent_weakest_value_is_pointed_out():
    survey = load("A,B\n" + "".join(f"-110,-{50 + i}\n" for i in range(10)), **RSSI)
    assert "10 readings are -110. If that means 'not heard', add --missing -110" in survey.notes


def test_one_sheet_of_several():
    book = openpyxl.Workbook()
    for sheet, dbm in ((book.active, -50), (book.create_sheet("Late evening"), -60)):
        sheet.append(["user", "A"])
        sheet.append(["u", dbm])
    book.save("book.xlsx")
    with pytest.raises(InputError, match=r"Sheet, Late evening hold tables.*--set sheet=Sheet"):
        dpppo.load("book.xlsx", **RADIO, **RSSI)
    with pytest.raises(InputError, match="no sheet 'noon'"):
        dpppo.load("book.xlsx", sheet="noon", **RADIO, **RSSI)
    assert readings(dpppo.load("book.xlsx", sheet="late evening", **RADIO, **RSSI)) == "u: A 60"


def test_a_run_reads_its_saved_options_again():
    Path("table.csv").write_text("ort,n,s,q\nu,52,77,40\nu,54,76,40\nv,80,49,40\n")
    options = {"aps": "n,s", "columns": {"user": "ort"}, "repeats": "mean", "unsigned": "true", "header": 1}
    settings = load_settings("table.csv", RADIO | RSSI | options)
    RunFolder("run").claim(settings.run)
    assert load_settings("run/config.toml").scenario == settings.scenario
    (snapshot,) = dpppo.evaluate("run/config.toml", methods=[]).cases.snapshots
    assert snapshot.gain.shape == (2, 2, 3)
    assert not options.keys() & load_settings("table.csv", RADIO | RSSI).scenario.keys()


MASTS = [(501, 20.001, 10.002), (502, 20.001, 10.002), (503, 20.006, 10.001), (504, 20.003, 10.007)]
OPENCELLID = "".join(f"LTE,999,1,10,{cell},0,{lon},{lat},900,5,1,17000,17005,0\n" for cell, lon, lat in MASTS)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (OPENCELLID, {}),
        (OPENCELLID, {"columns": "lon:6,lat:7"}),
        ("radio,mcc,net,area,cell,unit,lon,lat,range,samples,changeable,created,updated,signal\n" + OPENCELLID, {}),
        ("".join(f"{lat},{lon}\n" for _, lon, lat in MASTS), {"columns": "latitude:0,longitude:1"}),
    ],
)
def test_sites_with_several_rows_for_a_mast(text, options):
    Path("sites.csv").write_text(text)
    sites_m = np.array(load_settings("umi", {"sites": "sites.csv", **options}).scenario["sites_m"])
    np.testing.assert_allclose(sites_m[1:] - sites_m[0], [[547.5, -111.2], [219, 556]], atol=0.1)


def test_sites_in_unknown_columns_are_refused():
    Path("sites.csv").write_text("10.002,20.001\n10.001,20.006\n")
    with pytest.raises(InputError, match=r"its columns are 0 \(10.002\), 1 \(20.001\).*--set columns=latitude:"):
        read_sites_m(Path("sites.csv"))


def test_joiners_survive_in_names_and_terminal_commands_do_not():
    names = ["\u06a9\u062a\u0627\u0628\u200c\u062e\u0627\u0646\u0647", "\U0001f469\u200d\U0001f4bb"]
    survey = load(f"user,A / {names[0]},-50 / {names[1]},-60", **RSSI)
    assert [printable(name) for name in survey.user_names[0]] == names
    assert printable("a\x1b[2Jb\u202ec\n") == "a [2Jb c "
