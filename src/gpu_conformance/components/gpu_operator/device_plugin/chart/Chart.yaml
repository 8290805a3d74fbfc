apiVersion: v2
name: device-plugin-configurations
version: 0.1.0
