"""A pymodbus server: modbus_server.py PORT|DEVICE UNITS. UNITS is JSON, as {"1": {"hr": [1, 2], "co": [true]}}."""

import json
import sys

from pymodbus.datastore import ModbusSequentialDataBlock, ModbusServerContext, ModbusSlaveContext
from pymodbus.server import StartSerialServer, StartTcpServer
from pymodbus.transaction import ModbusRtuFramer

place, units = sys.argv[1], json.loads(sys.argv[2])
context = ModbusServerContext({int(unit): ModbusSlaveContext(
    zero_mode=True, **{table: ModbusSequentialDataBlock(0, values) for table, values in tables.items()})
    for unit, tables in units.items()}, single=False)
if place.isdigit():
    StartTcpServer(context=context, address=("127.0.0.1", int(place)), allow_reuse_address=True,
                   ignore_missing_slaves=True)
else:
    StartSerialServer(context=context, port=place, framer=ModbusRtuFramer, baudrate=9600, ignore_missing_slaves=True)
