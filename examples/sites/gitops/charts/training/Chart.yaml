apiVersion: v2
name: training
version: 1.0.0
